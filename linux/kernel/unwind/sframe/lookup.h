/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a walk can learn about an address: its mapping, its range and its rule.
 */
#ifndef _SFRAME_LOOKUP_H
#define _SFRAME_LOOKUP_H

#include "state.h"

bool sframe_enter_range(struct sframe_walk *walk, unsigned long pc);
bool sframe_enter_code(struct sframe_walk *walk, unsigned long pc);
enum sframe_status sframe_look_up(struct sframe_walk *walk, unsigned long pc,
				  struct sframe_rule *rule);
bool sframe_look_up_saves(struct sframe_walk *walk, unsigned long pc, struct sframe_saves *saves);

/* Forget the range and the mapping that @walk has met last. */
static inline void sframe_leave_code(struct sframe_walk *walk)
{
	walk->range.text_end = 0;
	walk->lent.span.end = 0;
	walk->code.end = 0;
}

static inline bool sframe_is_readable(struct sframe_walk *walk, u64 addr)
{
	u8 byte;

	return sframe_read(walk->memory, addr, &byte, sizeof(byte));
}

static __always_inline bool sframe_is_aligned(u64 pc)
{
	return !(pc % SFRAME_ARCH_FUNCTION_ALIGN);
}

/*
 * Could a pointer to a function have this value?  Interpreters return to aligned
 * addresses in code that they generate, so there the answer tells nothing.
 */
static inline bool sframe_may_be_function(const struct sframe_walk *walk, u64 pc)
{
	if (sframe_in_last_range(walk, pc - 1))
		return true;
	return sframe_is_aligned(pc) &&
	       !(walk->code.is_generated && sframe_in_last_code(walk, pc - 1));
}

#endif /* _SFRAME_LOOKUP_H */
