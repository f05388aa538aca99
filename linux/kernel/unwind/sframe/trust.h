/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When the frame that a step leads to is believed.  See trust.c.
 */
#ifndef _SFRAME_TRUST_H
#define _SFRAME_TRUST_H

#include "lookup.h"

/* What lies closer below the stack pointer is a dead frame, and no other stack. */
#define SFRAME_MIN_STACK_DISTANCE	256

/*
 * After a guess, a word may as well be a pointer to a function.  So is the foot
 * of a coroutine's stack, which a process without tables keeps.
 */
static inline bool sframe_is_in_doubt(const struct sframe_walk *walk)
{
	return walk->nr_guesses && walk->has_tables;
}

/*
 * Frame pointers can link stacks, as those of Go and OCaml do.  Any loop goes down
 * somewhere, so mark the first, second, fourth... such step, and never repeat that.
 */
static inline bool sframe_switch_stacks(struct sframe_walk *walk, struct sframe_frame *frame)
{
	if (frame->fp < SFRAME_MIN_STACK_DISTANCE || frame->fp >= frame->sp ||
	    frame->sp - frame->fp < SFRAME_MIN_STACK_DISTANCE || frame->fp == walk->switch_mark)
		return false;

	if (!(walk->nr_switches & (walk->nr_switches + 1)))
		walk->switch_mark = frame->fp;
	walk->nr_switches++;
	frame->sp = frame->fp;
	return true;
}

static inline void sframe_restore_return_address(const struct sframe_walk *walk,
						 struct sframe_frame *frame)
{
	frame->pc = sframe_arch_strip(frame->pc);
	if (walk->probed)
		frame->pc = sframe_unprobed_pc(frame->pc, frame->sp);
}

bool sframe_arrive(struct sframe_walk *walk);
enum sframe_status sframe_take_step(struct sframe_walk *walk, const struct sframe_rule *rule,
				    bool is_guess);
unsigned int sframe_trim_chain(const unsigned long *entries, unsigned int nr);

#endif /* _SFRAME_TRUST_H */
