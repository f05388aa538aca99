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
#include "rule_cache.h"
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

/* Record a run of frames that need no full step, if the walk is at one. */
static unsigned int take_short_cut(struct sframe_walk *walk, unsigned long *entries,
				   unsigned int room)
{
	if (!sframe_in_last_range(walk, sframe_lookup_pc(&walk->frame)))
		return sframe_follow_bare_code(walk, entries, room);
	return sframe_recall_rules(walk, entries, room);
}

/* Record one frame, or all that are left if the budget has gone. */
static unsigned int take_full_step(struct sframe_walk *walk, unsigned long *entries,
				   unsigned int room)
{
	*entries = walk->frame.pc;
	if (walk->memory->budget > 0) {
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
	sframe_enter_range(walk, walk->frame.pc);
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
	unsigned int room = max_entries - walk->nr;

	entries += walk->nr;
	walk->nr += take_short_cut(walk, entries, room) ?: take_full_step(walk, entries, room);
	walk->at_function_start = false;
	return walk->status == SFRAME_OK && walk->nr < max_entries && !walk->ran_out;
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
