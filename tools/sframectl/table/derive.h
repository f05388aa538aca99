/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Work out an object's rules, one function at a time. */
#ifndef TABLE_DERIVE_H
#define TABLE_DERIVE_H

#include "table/table.h"

typedef void function_visitor(const struct function *function, void *context);

/* Visit the functions in order of address.  None is empty, and none overlap. */
bool derive_rules(const struct unwind_info *info, function_visitor *visit, void *context);

#endif
