/* Module for tst-sframe and tst-sframe-debug.
   SPDX-License-Identifier: LGPL-2.1-or-later  */

#include <stdbool.h>

#include "tst-sframe.h"

bool registered_in_constructor;
bool *registered_in_destructor;

static void __attribute__ ((constructor))
construct (void)
{
  registered_in_constructor = is_registered (construct);
}

static void __attribute__ ((destructor))
destruct (void)
{
  if (registered_in_destructor != NULL)
    *registered_in_destructor = is_registered (destruct);
}

void
function (void)
{
}
