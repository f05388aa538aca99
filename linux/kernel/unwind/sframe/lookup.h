/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a walk can learn about an address: its mapping, its range and its rule.
 */
#ifndef _SFRAME_LOOKUP_H
#define _SFRAME_LOOKUP_H

#include "walk.h"

/* What these take of a walk's budget, at their dearest, and besides their reads. */
#define SFRAME_COST_SEARCH		350
#define SFRAME_COST_LOOKUP		300
#define SFRAME_COST_STEP		450
#define SFRAME_COST_CACHE		200
#define SFRAME_COST_CACHED_FRAME	50

static __always_inline bool sframe_in_last_range(const struct sframe_walk *walk, unsigned long pc)
{
	return pc >= walk->range.text_start && pc < walk->range.text_end;
}

static __always_inline bool sframe_in_last_code(const struct sframe_walk *walk, unsigned long pc)
{
	return pc >= walk->code.start && pc < walk->code.end;
}

/* A guess must not lead to a wait, and nor must any address that comes of one. */
static inline void sframe_restore_patience(struct sframe_walk *walk)
{
	walk->memory->may_wait = walk->may_wait && !walk->has_guessed;
}

bool sframe_enter_range(struct sframe_walk *walk, unsigned long pc);
bool sframe_enter_code(struct sframe_walk *walk, unsigned long pc);
enum sframe_status sframe_look_up(struct sframe_walk *walk, unsigned long pc,
				  struct sframe_rule *rule);

#endif /* _SFRAME_LOOKUP_H */
