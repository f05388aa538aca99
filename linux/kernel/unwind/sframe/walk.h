/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The walker: a task's registers in, its return addresses out.
 */
#ifndef _SFRAME_WALK_H
#define _SFRAME_WALK_H

#include <linux/stacktrace_end.h>

#include "state.h"

void sframe_begin_walk(struct sframe_walk *walk);
bool sframe_advance(struct sframe_walk *walk, unsigned long *entries, unsigned int max_entries);
unsigned int sframe_walk_end(const struct sframe_walk *walk);

/* Make a whole walk, and return the number of addresses.  @max_entries is at least 1. */
static inline unsigned int sframe_walk(struct sframe_walk *walk, unsigned long *entries,
				       unsigned int max_entries)
{
	sframe_begin_walk(walk);
	while (sframe_advance(walk, entries, max_entries))
		;
	return walk->nr;
}

#endif /* _SFRAME_WALK_H */
