// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walk the current task's stack at the time of an event, and not on its return.
 */
#include <linux/ptrace.h>
#include <linux/sched/clock.h>
#include <linux/stacktrace_setup.h>
#include <asm/tlb.h>

#include "current.h"

/* Interrupts may be off, so the budget goes by the tracer's room. */
#define BUDGET_PER_ENTRY	2560
#define MIN_ENTRIES		128

/*
 * Samples come by the clock, and not at the pace of the program, so dear ones
 * could leave it no time to run.  A CPU's walks in interrupts therefore spend
 * what they have earned: each walk a part of the time since the one before.
 */
#define NS_PER_EARNED		4
#define MIN_EARNED		SFRAME_SPRINT_BUDGET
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

static noinline unsigned int walk_on(const struct sframe_sprint *sprint, struct pt_regs *regs,
				     unsigned long *entries, unsigned int max_entries)
{
	int budget = clamp(max_entries, MIN_ENTRIES, SFRAME_MAX_BUDGET / BUDGET_PER_ENTRY) *
		     BUDGET_PER_ENTRY;
	bool is_sample = in_nmi() || in_hardirq();
	struct sframe_walk walk __uninitialized;

	if (is_sample)
		budget = earn(budget);
	scoped_guard(rcu) {
		sframe_prepare_walk(&walk, sprint, regs, budget, false);
		walk.memory->view.in_rcu = true;
		scoped_guard(pagefault)
			sframe_walk_on(&walk, entries, max_entries);
		sframe_finish_walk(&walk, entries);
	}
	if (is_sample)
		__this_cpu_add(allowance.spent,
			       walk.ran_out ? budget : budget - walk.memory->budget);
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
 * Return: the number of addresses; 0 if this walker is turned off or the task
 * is not running 64-bit user code.
 */
unsigned int sframe_unwind_user_nofault(struct pt_regs *regs, unsigned long *entries,
					unsigned int max_entries)
{
	struct sframe_memory memory __uninitialized;
	struct sframe_sprint sprint __uninitialized;

	if (!max_entries || !sframe_can_walk(regs))
		return 0;
	if (!sframe_arch_uaccess_okay()) {
		entries[0] = instruction_pointer(regs);
		return 1;
	}
	if (sframe_try_sprint(&sprint, &memory, regs, entries, max_entries))
		return sprint.nr;
	return walk_on(&sprint, regs, entries, max_entries);
}
