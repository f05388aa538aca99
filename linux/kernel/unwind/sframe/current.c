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
#include "prefetch.h"

#define CREATE_TRACE_POINTS
#include <trace/events/sframe.h>

static bool has_hit_uprobe(void)
{
#ifdef CONFIG_UPROBES
	return current->utask;
#else
	return false;
#endif
}

bool sframe_can_walk(struct pt_regs *regs)
{
	return sframe_enabled() && is_user_task(current) && user_mode(regs) &&
	       unwind_user_word_size(regs) == sizeof(u64);
}

static __always_inline void start_at(struct sframe_sprint *sprint, struct pt_regs *regs, bool nmi)
{
	struct sframe_arch_regs top = SFRAME_ARCH_TASK_REGS(regs);

	if (nmi)
		sframe_arch_regs_in_nmi(&top);
	sprint->pc = top.pc;
	sprint->sp = top.dwarf[SFRAME_ARCH_SP];
	sprint->fp = top.dwarf[SFRAME_ARCH_FP];
}

/* Only here do all the registers have to be copied. */
static noinline void start_in_nmi(struct sframe_sprint *sprint, struct pt_regs *regs)
{
	start_at(sprint, regs, true);
}

/**
 * sframe_try_sprint - begin a walk of the current task, at little cost
 * @sprint:      gets how far it has come
 * @memory:      all but its budget is left alone, and need not be set
 * @regs:        the task's user registers
 * @entries:     gets the addresses, innermost first
 * @max_entries: the room in @entries, at least 1
 *
 * Return: true if that was the whole walk, as it mostly is.
 */
bool sframe_try_sprint(struct sframe_sprint *sprint, struct sframe_memory *memory,
		       struct pt_regs *regs, unsigned long *entries, unsigned int max_entries)
{
	*sprint = (struct sframe_sprint){
		.start_stack = READ_ONCE(current->mm->start_stack),
		.memory = memory,
		.interrupted = true,
	};
	memory->budget = SFRAME_SPRINT_BUDGET;
	if (in_nmi())
		start_in_nmi(sprint, regs);
	else
		start_at(sprint, regs, false);

	sframe_announce_walk();
	if (has_hit_uprobe() || sframe_arch_may_be_in_uprobe(sprint->pc))
		return false;
	scoped_guard(pagefault)
		sframe_sprint(sprint, entries, max_entries);
	if (!sprint->is_outermost && sprint->nr < max_entries)
		return false;

	trace_sframe_walk(sprint->is_outermost ? STACKTRACE_END_OUTERMOST :
						 STACKTRACE_END_DEPTH_LIMIT,
			  entries[sprint->nr - 1], sprint->nr, sprint->nr_guesses,
			  sprint->nr_cached);
	return true;
}

/* Set up @walk and its memory, to go on from @sprint with what that has left of @budget. */
void sframe_prepare_walk(struct sframe_walk *walk, const struct sframe_sprint *sprint,
			 struct pt_regs *regs, int budget, bool may_wait)
{
	struct sframe_memory *memory = sprint->memory;

	budget -= SFRAME_SPRINT_BUDGET - memory->budget;
	*memory = (struct sframe_memory){ .budget = budget, .range = &walk->range };
	*walk = (struct sframe_walk){
		.memory		= memory,
		.regs		= SFRAME_ARCH_TASK_REGS(regs),
		.start_stack	= sprint->start_stack,
		.has_tables	= sframe_nr_ranges() > IS_ENABLED(CONFIG_SFRAME_VDSO),
		.probed		= has_hit_uprobe(),
		.may_wait	= may_wait,
	};
	if (in_nmi())
		sframe_arch_regs_in_nmi(&walk->regs);
	walk->at_function_start = walk->probed && unwind_user_at_function_start(regs);

	guard(pagefault)();
	sframe_begin_walk(walk);
	sframe_follow_sprint(walk, sprint);
}

void sframe_finish_walk(const struct sframe_walk *walk, const unsigned long *entries)
{
	trace_sframe_walk(sframe_walk_end(walk), entries[walk->nr - 1], walk->nr,
			  walk->nr_guesses, walk->nr_cached);
	if (walk->memory->wish.nr)
		sframe_prefetch(&walk->memory->wish);
}
