/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules for the text that no CFI describes: from Go's table, and from the instructions. */
#ifndef TABLE_UNCHARTED_H
#define TABLE_UNCHARTED_H

#include "flow/infer.h"
#include "table/eh-frame.h"

struct found_function {
	u64 start;
	size_t first_span, nr_spans;
	bool uses_key_b;
};

struct uncharted {
	struct workshop workshop;
	VECTOR(struct span) spans;
	VECTOR(struct found_function) functions;	/* Sorted. */
};

/* UNCHARTED is zero but for its workshop, which has begun.  Free it whether or not this succeeds. */
bool uncharted_read(struct uncharted *uncharted, const struct eh_frame *frames);
void uncharted_free(struct uncharted *uncharted);

#endif
