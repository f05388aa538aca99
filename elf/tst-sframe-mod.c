/* Module for tst-sframe and tst-sframe-debug.
   Copyright The GNU Toolchain Authors.
   This file is part of the GNU C Library.

   The GNU C Library is free software; you can redistribute it and/or
   modify it under the terms of the GNU Lesser General Public
   License as published by the Free Software Foundation; either
   version 2.1 of the License, or (at your option) any later version.

   The GNU C Library is distributed in the hope that it will be useful,
   but WITHOUT ANY WARRANTY; without even the implied warranty of
   MERCHANTABILITY or FITNESS FOR A PARTICULAR PURPOSE.  See the GNU
   Lesser General Public License for more details.

   You should have received a copy of the GNU Lesser General Public
   License along with the GNU C Library; if not, see
   <https://www.gnu.org/licenses/>.  */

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
