// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walk the current task's stack: at the time of an event, or deferred until its return
 * to user space.  The two differ only in their budget, and in whether they wait for pages.
 */
#include <linux/ptrace.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/sframe_host.h>
#include <linux/sizes.h>
#include <linux/stacktrace.h>
#include <linux/stacktrace_setup.h>

#include "../registered.h"
#include "../tables/files.h"
#include "../tables/misses.h"
#include "walk.h"

#define CREATE_TRACE_POINTS
#include <trace/events/sframe.h>

/*
 * In instructions.  A frame whose table has no copy takes some 2,800.  A deferred walk can
 * be preempted, and has ten times that for each of its frames.  In any other, interrupts
 * may be off, so the budget goes by the tracer's room.
 */
#define MAX_BUDGET		(13 * SZ_1M)
#define BUDGET_PER_ENTRY	2944
#define MIN_ENTRIES		128

/* Of that, so much is for the records of interpreted frames, if a walk has names. */
#define NAMES_PER_ENTRY		768

/*
 * Samples come by the clock, and not at the pace of the program, so dear ones
 * could leave it no time to run.  A CPU's walks in interrupts therefore spend
 * what they have earned: each walk a part of the time since the one before.
 * The fast path begins with the least of that, and so need not read the clock.
 */
#define NS_PER_EARNED		4
#define MIN_EARNED		SZ_16K
#define MAX_EARNED		SZ_128K

struct allowance {
	int	spent;
	u64	time;
};

/* An NMI can spoil an interrupt's update, which costs no more than one walk. */
static DEFINE_PER_CPU(struct allowance, allowance);

/* Return how much of @budget is left to a walk in an interrupt. */
static int earn(int budget)
{
	struct allowance *cpu = this_cpu_ptr(&allowance);
	u64 now = local_clock();
	int earned = clamp((now - cpu->time) / NS_PER_EARNED, MIN_EARNED, MAX_EARNED);

	cpu->time = now;
	cpu->spent = max(min(cpu->spent, budget) - earned, 0);
	return budget - cpu->spent;
}

/*
 * No signal can end an exiting task's wait for a page.  One in exec has killed
 * whichever thread might supply the page, and holds a mutex that others want.
 */
static bool may_wait_for_pages(void)
{
	return !(current->flags & (PF_SIGNALED | PF_POSTCOREDUMP)) && !pagefault_disabled() &&
	       !mutex_is_locked(&current->signal->cred_guard_mutex);
}

static int budget_for(unsigned int max_entries, int per_entry)
{
	return clamp(max_entries, MIN_ENTRIES, MAX_BUDGET / BUDGET_PER_ENTRY) * per_entry;
}

static bool in_sample(void)
{
	return in_nmi() || in_hardirq();
}

/* Set up the rest of @walk and its memory, and take it to its end. */
static noinline void walk_on(struct sframe_walk *walk, struct pt_regs *regs, unsigned long *entries,
			     unsigned int max_entries, bool is_deferred, int for_names)
{
	int budget = is_deferred ? MAX_BUDGET : budget_for(max_entries, BUDGET_PER_ENTRY);
	const bool is_sample = in_sample();

	if (!is_sample)
		budget -= for_names;
	else
		budget = for_names ? budget - __this_cpu_read(allowance.spent) : earn(budget);
	walk->memory->budget += budget - MIN_EARNED;
	walk->memory->thread = sframe_arch_thread_pointer();
	walk->memory->line.mapping = NULL;
	walk->has_tables |= SFRAME_HAS_REGISTRY && sframe_has_registered();
	walk->steps = (struct sframe_steps){
		.regs			= SFRAME_ARCH_TASK_REGS(regs),
		.at_function_start	= walk->probed && unwind_user_at_function_start(regs),
		.may_wait		= is_deferred && may_wait_for_pages(),
	};
	if (in_nmi())
		sframe_arch_regs_in_nmi(&walk->steps.regs);

	scoped_guard(pagefault)
		sframe_finish_walk(walk, entries, max_entries);
	if (is_sample)
		__this_cpu_add(allowance.spent,
			       walk->steps.ran_out ? budget : budget - walk->memory->budget);
}

static __always_inline void begin_at(struct sframe_walk *walk, struct sframe_memory *memory,
				     struct pt_regs *regs, bool nmi)
{
	struct sframe_arch_regs top = SFRAME_ARCH_GENERAL_REGS(regs);
	bool probed = false;

#ifdef CONFIG_UPROBES
	probed = current->utask;
#endif
	if (nmi)
		sframe_arch_regs_in_nmi(&top);
	sframe_begin_walk(walk, memory, &top, READ_ONCE(current->mm->start_stack), probed);
}

/* Only here do all the registers have to be copied. */
static noinline void begin_in_nmi(struct sframe_walk *walk, struct sframe_memory *memory,
				  struct pt_regs *regs)
{
	begin_at(walk, memory, regs, true);
}

/* Return the budget for them, which is never 0.  A sample has spent that until the end. */
static noinline int begin_names(struct sframe_walk *walk, unsigned long *entries,
				unsigned int max_entries)
{
	int budget = budget_for(max_entries, NAMES_PER_ENTRY);

	if (in_sample()) {
		budget = min(budget, earn(budget_for(max_entries, BUDGET_PER_ENTRY)) / 2);
		__this_cpu_add(allowance.spent, budget);
	}
	walk->memory->thread = sframe_arch_thread_pointer();
	scoped_guard(pagefault)
		sframe_begin_names(walk, entries, max_entries, budget, sframe_name_period());
	return budget;
}

static noinline void end_names(const struct sframe_walk *walk, unsigned long *entries,
			       unsigned int max_entries)
{
	/* ftrace takes the first 0 for the end, and names may have been held there. */
	if (walk->nr < max_entries)
		entries[walk->nr] = 0;
	if (in_sample())
		__this_cpu_sub(allowance.spent, max(walk->names.budget, 0));
}

/* Is the walker turned on, and are @regs those of the current task in 64-bit user code? */
__always_inline bool sframe_can_walk(struct pt_regs *regs)
{
	return READ_ONCE(sysctl_stacktrace_setup) && is_user_task(current) && user_mode(regs) &&
	       unwind_user_word_size(regs) == sizeof(u64);
}

static __always_inline unsigned int walk_current(struct pt_regs *regs, unsigned long *entries,
						 unsigned int max_entries, bool is_deferred)
{
	struct sframe_memory memory __uninitialized;
	struct sframe_walk walk __uninitialized;
	int for_names = 0;

	if (!max_entries || !sframe_can_walk(regs))
		return 0;
	if (!is_deferred && !sframe_arch_uaccess_okay()) {
		entries[0] = instruction_pointer(regs);
		return 1;
	}

	memory.budget = MIN_EARNED;
	if (in_nmi())
		begin_in_nmi(&walk, &memory, regs);
	else
		begin_at(&walk, &memory, regs, false);
	if (SFRAME_HAS_REGISTRY && unlikely(atomic_read(&sframe_nr_awaiting)))
		sframe_announce_walk();
	if (static_branch_unlikely(&sframe_lending) && atomic_read(&sframe_nr_namers))
		for_names = begin_names(&walk, entries, max_entries);

	if (!walk.probed && !sframe_arch_may_be_in_uprobe(walk.frame.pc)) {
		guard(pagefault)();
		sframe_walk_fast(&walk, entries, max_entries);
	}
	if (walk.status == SFRAME_OK && walk.nr < max_entries)
		walk_on(&walk, regs, entries, max_entries, is_deferred, for_names);
	if (for_names)
		end_names(&walk, entries, max_entries);
	if (trace_sframe_walk_enabled())
		trace_sframe_walk(sframe_walk_end(&walk), entries[walk.nr - 1], walk.nr,
				  walk.nr_guesses, walk.nr_cached);
	return walk.nr;
}

/**
 * sframe_unwind_user_nofault - record the current task's user stack, right now
 * @regs:        its user registers
 * @entries:     gets the addresses, innermost first
 * @max_entries: the room in @entries
 *
 * The task waits for no page, neither now nor later.
 *
 * Context: any in which RCU is watching, NMI included.
 *
 * Return: the number of addresses, which is 0 unless sframe_can_walk().
 */
unsigned int sframe_unwind_user_nofault(struct pt_regs *regs, unsigned long *entries,
					unsigned int max_entries)
{
	return walk_current(regs, entries, max_entries, false);
}

#ifdef CONFIG_UNWIND_USER
/*
 * For unwind_user(), in the task's own context.  Return false to leave @trace to that.
 * This never hands over in mid-walk, since the frame-pointer method takes faults for guesses.
 */
bool sframe_unwind_user(struct unwind_stacktrace *trace, unsigned int max_entries)
{
	struct pt_regs *regs = current_pt_regs();

	trace->nr = walk_current(regs, trace->entries, max_entries, true);
#ifndef CONFIG_HAVE_UNWIND_USER_FP
	/* The unwinder has no method of its own here, but the architecture has a walker. */
	if (!trace->nr && current->mm && user_mode(regs))
		trace->nr = stack_trace_save_user(trace->entries, max_entries);
#endif
	return trace->nr;
}
#endif
