// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Run the walker on the current task, and answer its questions about the task.
 */
#include <linux/auxvec.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/stacktrace.h>
#include <linux/unwind_user.h>
#include <linux/uprobes.h>
#include <asm/tlb.h>

#include "internal.h"

#define CREATE_TRACE_POINTS
#include <trace/events/sframe.h>

/*
 * Budgets, in instructions.  A frame whose rule is not cached takes some 2,500.
 * A deferred walk can be preempted, and has ten times that for each of its frames.
 */
#define DEFERRED_BUDGET		(13 * SZ_1M)

/* At the time of an event interrupts may be off, so go by the tracer's room. */
#define BUDGET_PER_ENTRY	2560
#define MIN_ENTRIES		128

/*
 * Samples come by the clock, and not at the pace of the program, so dear ones
 * could leave it no time to run.  A CPU's walks in interrupts therefore spend
 * what they have earned: each walk a part of the time since the one before.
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

/* Takes no lock, so a racing mmap() can make the answer wrong; it is only a filter. */
bool sframe_find_code(unsigned long addr, struct sframe_code *code)
{
	struct vm_area_struct *vma;

	guard(rcu)();
	vma = vma_lookup(current->mm, addr);
	/* The VMA may be reused meanwhile, but under RCU it stays a VMA. */
	if (!vma || !(data_race(vma->vm_flags) & VM_EXEC))
		return false;

	code->start = READ_ONCE(vma->vm_start);
	code->end = READ_ONCE(vma->vm_end);
	/* The same holds for these. */
	code->is_generated = data_race(vma_is_anonymous(vma) || (vma->vm_flags & VM_MAYSHARE));
	return true;
}

/* This moves with any change to the mappings or the registry, and is odd during one. */
unsigned int sframe_mappings_count(void)
{
	unsigned int seq;

	return mmap_lock_speculate_try_begin(current->mm, &seq) ? seq : 1;
}

/*
 * What has the table held since the count was @mappings?  Any write to a private
 * mapping, even through ptrace, gives it an anon_vma, which only a change to the
 * mappings takes away.  A breakpoint does so too, where text and table share one.
 */
enum sframe_constancy sframe_table_constancy(const struct sframe_range *range,
					     unsigned int mappings)
{
	const vm_flags_t changeable = VM_WRITE | VM_MAYSHARE | VM_IO | VM_PFNMAP;
	enum sframe_constancy constancy;
	struct vm_area_struct *vma;

	/* The table was read first, and its mapping is judged afterwards. */
	smp_rmb();
	guard(rcu)();
	vma = mappings % 2 ? NULL : vma_lookup(current->mm, range->table_start);
	/* A change that races with these reads fails the retry. */
	if (!vma || data_race(range->table_end > vma->vm_end || (vma->vm_flags & changeable)))
		return SFRAME_CHANGEABLE;
	if (!READ_ONCE(vma->anon_vma))
		constancy = SFRAME_FILE_BYTES;
	else if (data_race(sframe_was_never_writable(vma))) /* Likewise. */
		constancy = SFRAME_OWN_COPY;
	else
		return SFRAME_CHANGEABLE;
	return mmap_lock_speculate_retry(current->mm, mappings) ? SFRAME_CHANGEABLE : constancy;
}

/* prctl() can rewrite the vector meanwhile, so do not count on its end mark. */
unsigned long sframe_entry_point(void)
{
	const unsigned long *auxv = current->mm->saved_auxv;

	for (unsigned int i = 0; i + 1 < AT_VECTOR_SIZE; i += 2)
		if (READ_ONCE(auxv[i]) == AT_ENTRY)
			return READ_ONCE(auxv[i + 1]);
	return 0;
}

#ifdef CONFIG_UPROBES
static bool has_hit_uprobe(void)
{
	return current->utask;
}

/*
 * Only the task itself changes its list.  The calls that longjmp() abandoned
 * stay on it for a while, so go by position on the stack, and not by order.
 */
static unsigned long hijacked_return_address(unsigned long trampoline, unsigned long sp)
{
	unsigned long sp_at_entry = sp - SFRAME_ARCH_CALL_SIZE;
	const struct return_instance *ri, *nearest = NULL;

	for (ri = current->utask->return_instances; ri; ri = ri->next)
		if (ri->stack >= sp_at_entry && (!nearest || ri->stack < nearest->stack))
			nearest = ri;
	return nearest ? nearest->orig_ret_vaddr : trampoline;
}

/* Where a frame at @pc, with its stack pointer at @sp, would be without uprobes. */
unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	const struct uprobe_task *utask = current->utask;

	if (utask->active_uprobe && pc == utask->xol_vaddr)
		return utask->vaddr;
	if (pc == uprobe_get_trampoline_vaddr())
		return hijacked_return_address(pc, sp);
	return pc;
}
#else
static bool has_hit_uprobe(void)
{
	return false;
}

unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	return pc;
}
#endif

/*
 * No signal can end an exiting task's wait for a page.  One in exec has killed
 * whichever thread might supply the page, and holds a mutex that others want.
 */
static bool may_wait_for_pages(void)
{
	return !(current->flags & (PF_SIGNALED | PF_POSTCOREDUMP)) && !pagefault_disabled() &&
	       !mutex_is_locked(&current->signal->cred_guard_mutex);
}

static bool can_walk(struct pt_regs *regs)
{
	return sframe_enabled() && is_user_task(current) && user_mode(regs) &&
	       unwind_user_word_size(regs) == sizeof(u64);
}

static unsigned int walk_task(struct sframe_walk *walk, struct pt_regs *regs,
			      unsigned long *entries, unsigned int max_entries)
{
	unsigned int nr;

	walk->memory->range = &walk->range;
	walk->regs = SFRAME_ARCH_TASK_REGS(regs);
	if (in_nmi())
		sframe_arch_regs_in_nmi(&walk->regs);
	walk->start_stack = READ_ONCE(current->mm->start_stack);
	walk->has_tables = sframe_nr_ranges() > IS_ENABLED(CONFIG_SFRAME_VDSO);
	walk->probed = has_hit_uprobe();
	walk->at_function_start = walk->probed && unwind_user_at_function_start(regs);

	pagefault_disable();
	nr = sframe_walk(walk, entries, max_entries);
	pagefault_enable();

	trace_sframe_walk(walk->end, entries[nr - 1], nr, walk->nr_guesses, walk->nr_cached);
	return nr;
}

/**
 * sframe_unwind_user - record the current task's user stack
 * @trace:       gets the addresses, innermost first
 * @max_entries: the room in @trace, at least 1
 *
 * Context: the task's own, where it may fault and holds no mmap lock.
 *
 * If this walker is turned off or the task is not running 64-bit code, that is
 * left to the caller's frame-pointer walk, or else to the architecture's own.
 *
 * Return: false, with @trace untouched, if it is left to the caller.
 */
bool sframe_unwind_user(struct unwind_stacktrace *trace, unsigned int max_entries)
{
	struct sframe_memory memory = { .budget = DEFERRED_BUDGET };
	struct sframe_walk walk = { .memory = &memory, .may_wait = may_wait_for_pages() };
	struct pt_regs *regs = current_pt_regs();

	if (can_walk(regs))
		trace->nr = walk_task(&walk, regs, trace->entries, max_entries);
	else if (!IS_ENABLED(CONFIG_HAVE_UNWIND_USER_FP) && current->mm && user_mode(regs))
		trace->nr = stack_trace_save_user(trace->entries, max_entries);
	else
		return false;
	return true;
}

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
	int budget = clamp(max_entries, MIN_ENTRIES, DEFERRED_BUDGET / BUDGET_PER_ENTRY) *
		     BUDGET_PER_ENTRY;
	bool is_sample = in_nmi() || in_hardirq();
	struct sframe_memory memory = { .in_rcu = true };
	struct sframe_walk walk = { .memory = &memory };
	unsigned int nr;

	if (!max_entries || !can_walk(regs))
		return 0;
	if (!sframe_arch_uaccess_okay()) {
		entries[0] = instruction_pointer(regs);
		return 1;
	}

	if (is_sample)
		budget = earn(budget);
	memory.budget = budget;
	scoped_guard(rcu)
		nr = walk_task(&walk, regs, entries, max_entries);
	if (is_sample)
		__this_cpu_add(allowance.spent, walk.ran_out ? budget : budget - memory.budget);

	if (memory.unmapped.nr_tables)
		sframe_prefetch(&memory.unmapped);
	return nr;
}
