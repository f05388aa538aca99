/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The quick way up a stack.  See sprint.c.
 */
#ifndef _SFRAME_SPRINT_H
#define _SFRAME_SPRINT_H

#include <linux/sframe_access.h>

struct sframe_walk;

/**
 * struct sframe_sprint - as much of a walk as a sprint needs, which is cheap to set up
 * @pc:           of the frame that it has reached; see &struct sframe_frame
 * @sp:           likewise
 * @fp:           likewise
 * @start_stack:  where exec left the stack pointer
 * @walk:         the whole walk, if there is one yet.  Without it, a sprint stops at code
 *                that its CPU has not met in this process.
 * @memory:       the task's.  Without @walk, only its budget has to be set.
 * @nr:           how many addresses have been recorded
 * @nr_guesses:   how many callers have been found without a rule
 * @nr_cached:    how many frames had their rule in the cache
 * @interrupted:  as in &struct sframe_frame, of the frame where it has begun
 * @sp_is_bound:  as in &struct sframe_frame
 * @probed:       the task has hit a uprobe
 * @has_lent:     it has met a lent table
 * @is_outermost: the last address has no caller, and the frame means nothing
 */
struct sframe_sprint {
	u64			pc;
	u64			sp;
	u64			fp;
	u64			start_stack;
	struct sframe_walk	*walk;
	struct sframe_memory	*memory;
	unsigned int		nr;
	unsigned int		nr_guesses;
	unsigned int		nr_cached;
	bool			interrupted;
	bool			sp_is_bound;
	bool			probed;
	bool			has_lent;
	bool			is_outermost;
};

#ifdef CONFIG_SFRAME_RULE_CACHE
void sframe_sprint(struct sframe_sprint *sprint, unsigned long *entries, unsigned int max_entries);
#else
static inline void sframe_sprint(struct sframe_sprint *sprint, unsigned long *entries,
				 unsigned int max_entries)
{
}
#endif

#endif /* _SFRAME_SPRINT_H */
