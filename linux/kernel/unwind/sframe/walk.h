/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The walker: a task's registers in, its return addresses out.
 */
#ifndef _SFRAME_WALK_H
#define _SFRAME_WALK_H

#include <linux/stacktrace_end.h>

#include "sprint.h"
#include "state.h"

void sframe_begin_walk(struct sframe_walk *walk);
void sframe_follow_sprint(struct sframe_walk *walk, const struct sframe_sprint *sprint);
bool sframe_advance(struct sframe_walk *walk, unsigned long *entries, unsigned int max_entries);
unsigned int sframe_walk_end(const struct sframe_walk *walk);

/* Take a walk that has begun to its end, and return the number of addresses. */
static inline unsigned int sframe_walk_on(struct sframe_walk *walk, unsigned long *entries,
					  unsigned int max_entries)
{
	while (sframe_advance(walk, entries, max_entries))
		;
	return walk->nr;
}

#endif /* _SFRAME_WALK_H */
