/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Work out an object's rules, one function at a time. */
#ifndef DERIVE_H
#define DERIVE_H

#include "eh-frame.h"

typedef void function_visitor(const struct function *function, void *context);

/* Visit the functions in order of address.  None is empty, and none overlap. */
void derive_rules(const struct object *object, const struct eh_frame *frames,
		  function_visitor *visit, void *context);

#endif
