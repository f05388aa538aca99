// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Set up a walk of the current task, and report how it ended.
 */
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/unwind_user.h>

#include "current.h"
#include "generated.h"
#include "internal.h"

#define CREATE_TRACE_POINTS
#include <trace/events/sframe.h>

bool sframe_can_walk(struct pt_regs *regs)
{
	return sframe_enabled() && is_user_task(current) && user_mode(regs) &&
	       unwind_user_word_size(regs) == sizeof(u64);
}

/* @walk is zero, but for its memory and whether it may wait. */
void sframe_prepare_walk(struct sframe_walk *walk, struct pt_regs *regs)
{
	walk->memory->range = &walk->range;
	walk->regs = SFRAME_ARCH_TASK_REGS(regs);
	if (in_nmi())
		sframe_arch_regs_in_nmi(&walk->regs);
	walk->start_stack = READ_ONCE(current->mm->start_stack);
	walk->has_tables = sframe_nr_ranges() > IS_ENABLED(CONFIG_SFRAME_VDSO);
	walk->probed = sframe_has_hit_uprobe();
	walk->at_function_start = walk->probed && unwind_user_at_function_start(regs);
	sframe_announce_walk();
}

void sframe_report_walk(const struct sframe_walk *walk, const unsigned long *entries)
{
	trace_sframe_walk(sframe_walk_end(walk), entries[walk->nr - 1], walk->nr,
			  walk->nr_guesses, walk->nr_cached);
}
