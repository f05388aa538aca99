// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walk a user stack: by SFrame table wherever that works, and by a guess elsewhere.
 *
 * A missing frame misleads less than an invented one, so the walk stops at the
 * first address that cannot be a return address.  But a table must never cost a
 * frame that the frame pointer would have given.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "follow.h"
#include "guess.h"
#include "lookup.h"
#include "special.h"
#include "walk.h"

/* On failure the frame stays, and the result is why no table was of use. */
static enum sframe_status step_to_caller(struct sframe_walk *walk)
{
	enum sframe_status status = sframe_follow_table(walk);

	if (status == SFRAME_OK || status == SFRAME_OUTERMOST)
		return status;
	if (sframe_follow_guess(walk))
		return SFRAME_OK;
	return sframe_at_entry_point(walk) ? SFRAME_OUTERMOST : status;
}

/* A sprint can have taken the walk to other code, or left its own to look at a caller's. */
static void enter_frame(struct sframe_walk *walk)
{
	unsigned long pc = sframe_lookup_pc(&walk->frame);

	if (!sframe_enter_range(walk, pc) && walk->nr)
		sframe_enter_code(walk, pc);
}

/* Record one frame, or all that are left if the budget has gone. */
static unsigned int take_full_step(struct sframe_walk *walk, unsigned long *entries,
				   unsigned int room)
{
	*entries = walk->frame.pc;
	if (walk->memory->budget > 0) {
		enter_frame(walk);
		walk->status = step_to_caller(walk);
		if (walk->status == SFRAME_OK || walk->status == SFRAME_OUTERMOST ||
		    walk->memory->budget > 0)
			return 1;
	}

	walk->ran_out = true;
	walk->status = SFRAME_OK;
	return 1 + sframe_guess_the_rest(walk, entries + 1, room - 1);
}

/* Make the topmost frame the one that @walk has reached. */
void sframe_begin_walk(struct sframe_walk *walk)
{
	sframe_restore_patience(walk);
	sframe_enter_interrupted_frame(walk);
	if (walk->probed)
		walk->frame.pc = sframe_unprobed_pc(walk->frame.pc, walk->frame.sp);
}

/* Go on from where @sprint has stopped, if it has got any further than @walk. */
void sframe_follow_sprint(struct sframe_walk *walk, const struct sframe_sprint *sprint)
{
	if (sprint->nr <= walk->nr)
		return;

	walk->frame = (struct sframe_frame){
		sprint->pc, sprint->sp, sprint->fp, .sp_is_bound = sprint->sp_is_bound
	};
	walk->has_tables |= sprint->has_lent;
	walk->nr = sprint->nr;
	walk->nr_cached = sprint->nr_cached;
	walk->nr_guesses = sprint->nr_guesses;
	walk->status = sprint->is_outermost ? SFRAME_OUTERMOST : SFRAME_OK;
	if (walk->nr_guesses)
		sframe_begin_guess(walk);
}

static void take_short_cut(struct sframe_walk *walk, unsigned long *entries,
			   unsigned int max_entries)
{
	struct sframe_sprint sprint = {
		.pc		= walk->frame.pc,
		.sp		= walk->frame.sp,
		.fp		= walk->frame.fp,
		.start_stack	= walk->start_stack,
		.walk		= walk,
		.memory		= walk->memory,
		.nr		= walk->nr,
		.nr_guesses	= walk->nr_guesses,
		.nr_cached	= walk->nr_cached,
		.interrupted	= walk->frame.interrupted,
		.sp_is_bound	= walk->frame.sp_is_bound,
		.probed		= walk->probed,
	};

	if (walk->memory->budget > 0)
		sframe_sprint(&sprint, entries, max_entries);
	sframe_follow_sprint(walk, &sprint);
}

static bool goes_on(const struct sframe_walk *walk, unsigned int max_entries)
{
	return walk->status == SFRAME_OK && walk->nr < max_entries && !walk->ran_out;
}

/**
 * sframe_advance - record the frame that a walk has reached, and perhaps more
 * @walk:        the walk
 * @entries:     gets the addresses, innermost first, from index @walk->nr on
 * @max_entries: the room in @entries, more than @walk->nr
 *
 * Return: true if the walk has reached another frame, and has room for it.
 */
bool sframe_advance(struct sframe_walk *walk, unsigned long *entries, unsigned int max_entries)
{
	take_short_cut(walk, entries, max_entries);
	if (goes_on(walk, max_entries))
		walk->nr += take_full_step(walk, entries + walk->nr, max_entries - walk->nr);
	return goes_on(walk, max_entries);
}

/* Why @walk has ended, as STACKTRACE_END_*. */
unsigned int sframe_walk_end(const struct sframe_walk *walk)
{
	switch (walk->status) {
	case SFRAME_OK:
		return STACKTRACE_END_DEPTH_LIMIT;
	case SFRAME_OUTERMOST:
		return STACKTRACE_END_OUTERMOST;
	case SFRAME_NO_ENTRY:
		return STACKTRACE_END_NO_TABLE;
	case SFRAME_TABLE_FAULT:
	case SFRAME_STACK_FAULT:
		return STACKTRACE_END_PAGE_MISSING;
	case SFRAME_REGISTER_LOST:
	case SFRAME_BAD_FRAME:
		return STACKTRACE_END_NOT_FOLLOWABLE;
	default:
		return STACKTRACE_END_BAD_TABLE;
	}
}
