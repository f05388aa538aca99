/* SPDX-License-Identifier: GPL-3.0-or-later */
/* An object's text, which is what a table's coverage is a share of. */
#ifndef TABLE_TEXT_H
#define TABLE_TEXT_H

#include "elf/object.h"

/* The executable sections, or for want of any, the executable segments. */
struct text {
	const struct object *object;
	VECTOR(struct range) ranges;
	size_t next;
};

bool text_read(struct text *text, const struct object *object);
void text_free(struct text *text);

/* Looking at the end of each function is a miss in the processor's cache, unless it is asked for so many ahead. */
#define FUNCTIONS_AHEAD 8

static inline void prefetch_code(const struct object *object, u64 addr)
{
	__builtin_prefetch(loaded_bytes(object, addr, 1));
}

/* What is left of the SIZE bytes of code from START on, after the padding that they begin with. */
u64 size_after_padding(const struct object *object, u64 start, u64 size);

/*
 * Return the bytes of text from START, where a function ends, to END, less the
 * padding after that function.  Calls must come in order of address.
 */
u64 text_between(struct text *text, u64 start, u64 end);

#endif
