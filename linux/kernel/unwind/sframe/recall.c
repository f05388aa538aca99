// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Take a walk up the stack by the rules that are cached.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "cache.h"
#include "generation.h"
#include "lending.h"
#include "rule_cache.h"
#include "trust.h"

/* What these take of a walk's budget. */
#define COST_CACHE		200
#define COST_CACHED_FRAME	50

static unsigned int run_cache(struct sframe_walk *walk, unsigned long *entries, unsigned int room,
			      bool *outermost)
{
	struct sframe_cache *cache = sframe_get_cache();
	unsigned int nr = 0;
	bool is_private;
	u64 generation;

	if (!cache)
		return 0;

	if (sframe_in_lent_range(walk)) {
		if (walk->lent.generation)
			nr = sframe_cache_follow_lent(cache, walk->lent.generation,
						      walk->lent.span.start, walk->memory,
						      &walk->frame, entries, room, outermost);
		sframe_put_cache();
		return nr;
	}

	/* From here on, nothing is added under a generation that this task has left. */
	generation = sframe_generation(&is_private);
	if (generation)
		nr = sframe_cache_follow(cache, generation, walk->memory, &walk->frame, entries,
					 room, outermost);
	sframe_put_cache();
	return nr;
}

/* Record frames for as long as their rules are cached, and lead to a frame that is believed. */
unsigned int sframe_recall_rules(struct sframe_walk *walk, unsigned long *entries,
				 unsigned int room)
{
	const struct sframe_frame first = walk->frame;

	if (first.sp_is_bound)
		return 0;
	if (sframe_is_in_doubt(walk))
		room = 1;

	while (room && walk->memory->budget > 0) {
		bool outermost = false;
		unsigned int nr = run_cache(walk, entries, room, &outermost);

		sframe_spend(walk->memory, COST_CACHE + nr * COST_CACHED_FRAME);
		if (!nr || outermost || sframe_arrive(walk)) {
			walk->status = outermost ? SFRAME_OUTERMOST : SFRAME_OK;
			walk->nr_cached += nr;
			return nr;
		}

		/* The last rule has led nowhere.  Stop before it, and leave it to the full step. */
		walk->frame = first;
		sframe_enter_range(walk, sframe_lookup_pc(&first));
		room = nr - 1;
	}
	return 0;
}
