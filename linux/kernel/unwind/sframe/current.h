/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the deferred walk and the walk at the time of an event share.
 */
#ifndef _SFRAME_CURRENT_H
#define _SFRAME_CURRENT_H

#include <linux/sizes.h>

#include "walk.h"

struct pt_regs;

/*
 * In instructions.  A frame whose rule is not cached takes some 2,500.  A deferred
 * walk can be preempted, and has ten times that for each of its frames.
 */
#define SFRAME_MAX_BUDGET	(13 * SZ_1M)

/* The first sprint has this much, which even a sample at the highest rate has earned. */
#define SFRAME_SPRINT_BUDGET	SZ_16K

bool sframe_can_walk(struct pt_regs *regs);
bool sframe_try_sprint(struct sframe_sprint *sprint, struct sframe_memory *memory,
		       struct pt_regs *regs, unsigned long *entries, unsigned int max_entries);
void sframe_prepare_walk(struct sframe_walk *walk, const struct sframe_sprint *sprint,
			 struct pt_regs *regs, int budget, bool may_wait);
void sframe_finish_walk(const struct sframe_walk *walk, const unsigned long *entries);

#endif /* _SFRAME_CURRENT_H */
