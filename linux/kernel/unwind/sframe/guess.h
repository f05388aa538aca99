/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Going on without a rule, and when the frame that a step leads to is believed.
 */
#ifndef _SFRAME_GUESS_H
#define _SFRAME_GUESS_H

#include "lookup.h"

/*
 * After a guess, a word may as well be a pointer to a function.  So is the foot
 * of a coroutine's stack, which a process without tables keeps.
 */
static inline bool sframe_is_in_doubt(const struct sframe_walk *walk)
{
	return walk->nr_guesses && walk->has_tables;
}

/* Above the first frame lie the program's arguments, and no return address. */
static __always_inline bool sframe_is_first_frame(const struct sframe_walk *walk,
						  const struct sframe_frame *frame)
{
	return sframe_arch_is_first_frame(walk->start_stack - frame->sp, frame->interrupted);
}

bool sframe_is_readable(struct sframe_walk *walk, u64 addr);
bool sframe_at_sigreturn(struct sframe_walk *walk);
bool sframe_arrive(struct sframe_walk *walk);
enum sframe_status sframe_follow_rule(struct sframe_walk *walk, const struct sframe_rule *rule);
bool sframe_follow_guess(struct sframe_walk *walk);
unsigned int sframe_follow_bare_code(struct sframe_walk *walk, unsigned long *entries,
				     unsigned int room);
unsigned int sframe_guess_the_rest(struct sframe_walk *walk, unsigned long *entries,
				   unsigned int room);

#endif /* _SFRAME_GUESS_H */
