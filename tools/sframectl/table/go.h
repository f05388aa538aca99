/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules from the table that Go's runtime keeps of its functions' frame sizes. */
#ifndef TABLE_GO_H
#define TABLE_GO_H

#include "elf/links.h"

/* FUNCTION has no spans if the table does not say enough; then the code in RANGE may. */
typedef void go_visitor(const struct range *range, const struct function *function, void *context);

/*
 * Visit the functions in order of address; none if the object has no table that is
 * understood.  Return false if there is no memory.
 */
bool visit_go_functions(const struct links *links, go_visitor *visit, void *context);

#endif
