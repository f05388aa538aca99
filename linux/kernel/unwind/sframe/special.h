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

bool sframe_at_sigreturn(struct sframe_walk *walk);
enum sframe_status sframe_recognise_frame(struct sframe_walk *walk, enum sframe_status status,
					  struct sframe_rule *rule);
bool sframe_at_entry_point(const struct sframe_walk *walk);
void sframe_enter_interrupted_frame(struct sframe_walk *walk);

#endif /* _SFRAME_SPECIAL_H */
