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

bool sframe_can_walk(struct pt_regs *regs);
void sframe_prepare_walk(struct sframe_walk *walk, struct pt_regs *regs);
void sframe_report_walk(const struct sframe_walk *walk, const unsigned long *entries);

#endif /* _SFRAME_CURRENT_H */
