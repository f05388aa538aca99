/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What is known of a word: some quantity that has a name, plus an offset. */
#ifndef FLOW_VALUE_H
#define FLOW_VALUE_H

#include "arch/instruction.h"

#define STACK_ALIGNMENT 16

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_CONSTANT,
	VALUE_CFA,
	VALUE_RETURN_ADDRESS,
	VALUE_INITIAL,		/* What register NAME had when the function was called. */
	VALUE_OTHER_STACK,	/* An address on a stack, at an unknown distance from the CFA. */
	VALUE_LENGTH,		/* Only VECTORS and OFFSET. */
	VALUE_CLONE_RESULT,	/* 0 in a thread that has a new stack. */

	/* These only help to find code.  No rule rests on them. */
	VALUE_IN_ARRAY,		/* The constant OFFSET, plus something. */
	VALUE_FROM_ARRAY,	/* An element of the array at NAME, shifted, plus OFFSET. */
	VALUE_FROM_ADDRESS,	/* The word at address NAME. */
};

/* Two whole words without padding: two compare as bytes, and compilers keep them in registers. */
struct value {
	u8 kind;
	u8 width : 4, shift : 3;	/* Of an array's element. */
	bool is_signed : 1;		/* That, or for pointer authentication. */
	s16 vectors;		/* To add as well, in eighths of SVE's vector length. */
	u32 name;
	s64 offset;		/* It fits in 32 bits. */
};

#define UNKNOWN ((struct value){ 0 })

static inline struct value named_value(enum value_kind kind, u32 name, s64 offset)
{
	return offset == (s32)offset ? (struct value){ .kind = kind, .name = name, .offset = offset } : UNKNOWN;
}

static inline struct value constant(s64 number)
{
	return named_value(VALUE_CONSTANT, 0, number);
}

static inline struct value displaced(struct value value, s64 distance)
{
	s32 offset;

	if (!distance)
		return value;
	if (!value.kind || value.kind == VALUE_CLONE_RESULT || value.kind == VALUE_FROM_ADDRESS ||
	    check_add_overflow(value.offset, distance, &offset))
		return UNKNOWN;
	value.offset = offset;
	return value;
}

static inline bool same_value(struct value a, struct value b)
{
	const union { struct value value; u64 words[2]; } left = { a }, right = { b };

	return left.words[0] == right.words[0] && left.words[1] == right.words[1];
}

/* Is the distance between the two known? */
static inline bool are_related(struct value a, struct value b)
{
	return a.kind && a.kind <= VALUE_OTHER_STACK && a.kind == b.kind && a.name == b.name && a.vectors == b.vectors;
}

static inline s64 distance_from(struct value from, struct value to)
{
	return to.offset - from.offset;
}

static inline bool is_on_stack(struct value value)
{
	return value.kind == VALUE_CFA || value.kind == VALUE_OTHER_STACK;
}

static inline bool is_near_cfa(struct value value)
{
	return value.kind == VALUE_CFA && !value.vectors;
}

/* As the ABI wants the stack pointer at a call. */
static inline bool is_aligned(struct value sp)
{
	return !is_near_cfa(sp) || !(sp.offset % STACK_ALIGNMENT);
}

static inline bool is_return_address(struct value value)
{
	return value.kind == VALUE_RETURN_ADDRESS && !value.offset && !value.vectors;
}

static inline bool is_initial(struct value value, unsigned int reg)
{
	return same_value(value, named_value(VALUE_INITIAL, reg, 0));
}

static inline bool is_constant(struct value value, s32 number)
{
	return same_value(value, constant(number));
}

#endif
