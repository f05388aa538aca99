/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Frames that no table can describe, and that the walker knows by sight.
 */
#ifndef _SFRAME_SPECIAL_H
#define _SFRAME_SPECIAL_H

#include "state.h"

/* Above the first frame lie the program's arguments, and no return address. */
static __always_inline bool sframe_is_first_frame(const struct sframe_walk *walk,
						  const struct sframe_frame *frame)
{
	return sframe_arch_is_first_frame(walk->start_stack - frame->sp, frame->interrupted);
}

/*
 * Is a frame that has no rule, and lies @size below exec's stack pointer, the first?  When
 * ld.so is run by name, exec does not learn where _start is.  It is known by the room for
 * one aligned call, and the frame pointer that it cleared.
 */
static __always_inline bool sframe_is_foot(u64 size, u64 fp, bool interrupted)
{
	return sframe_arch_is_first_frame(size, interrupted) ||
	       (size == 2 * SFRAME_ARCH_CALL_SIZE && !fp && !interrupted);
}

bool sframe_at_sigreturn(struct sframe_walk *walk);
enum sframe_status sframe_recognise_frame(struct sframe_walk *walk, enum sframe_status status,
					  struct sframe_rule *rule);
bool sframe_at_entry_point(const struct sframe_walk *walk);
void sframe_enter_interrupted_frame(struct sframe_walk *walk);

#endif /* _SFRAME_SPECIAL_H */
