/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules from the table that Go's runtime keeps of its functions' frame sizes. */
#ifndef TABLE_GO_H
#define TABLE_GO_H

#include "elf/links.h"

struct go_function {
	struct range range;
	const char *name;		/* NULL if the table is damaged. */
	struct function function;	/* Without spans if the table does not say enough; then the code may. */
};

typedef void go_visitor(const struct go_function *go, void *context);

/* Does it start the program, or does each goroutine seem to be called from it? */
static inline bool is_go_root(const struct go_function *go)
{
	return go->function.spans.count == 1 && go->function.spans.items->kind == SPAN_OUTERMOST;
}

/*
 * Visit the functions in order of address; none if the object has no table that is
 * understood.  Return false if there is no memory.
 */
bool visit_go_functions(const struct links *links, go_visitor *visit, void *context);

#endif
