// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Run the walker on the current task, and answer its questions about the task.
 */
#include <linux/auxvec.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/unwind_user.h>
#include <linux/uprobes.h>

#include "internal.h"

#define CREATE_TRACE_POINTS
#include <trace/events/sframe.h>

/* Some 500 for each frame of the deepest stack, where a real one takes 30. */
#define MAX_READS	262144

/* Takes no lock, so a racing mmap() can make the answer wrong; it is only a filter. */
bool sframe_find_code(unsigned long addr, unsigned long *start, unsigned long *end)
{
	struct vm_area_struct *vma;

	guard(rcu)();
	vma = vma_lookup(current->mm, addr);
	/* The VMA may be reused meanwhile, but under RCU it stays a VMA. */
	if (!vma || !(data_race(vma->vm_flags) & VM_EXEC))
		return false;

	*start = READ_ONCE(vma->vm_start);
	*end = READ_ONCE(vma->vm_end);
	return true;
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
 * whichever thread might supply the page, and holds locks that others want.
 */
static bool may_wait_for_pages(void)
{
	return !(current->flags & (PF_SIGNALED | PF_POSTCOREDUMP)) && !current->in_execve;
}

/**
 * sframe_unwind_user - record the current task's user stack
 * @trace:       gets the addresses, innermost first
 * @max_entries: the room in @trace, at least 1
 *
 * Context: the task's own, where it may fault and holds no mmap lock.
 *
 * Return: false, with @trace untouched, if this walker is turned off or the
 * task is not running 64-bit user code.
 */
bool sframe_unwind_user(struct unwind_stacktrace *trace, unsigned int max_entries)
{
	struct sframe_memory memory = { .reads_left = MAX_READS };
	struct sframe_walk walk = { .memory = &memory };
	struct pt_regs *regs = current_pt_regs();
	bool may_wait = may_wait_for_pages();

	if (!sframe_enabled() || !current->mm || !user_mode(regs) ||
	    unwind_user_word_size(regs) != sizeof(u64))
		return false;

	walk.regs = SFRAME_ARCH_TASK_REGS(regs);
	walk.start_stack = READ_ONCE(current->mm->start_stack);
	walk.has_tables = sframe_nr_ranges() > IS_ENABLED(CONFIG_SFRAME_VDSO);
	walk.probed = has_hit_uprobe();

	if (!may_wait)
		pagefault_disable();
	trace->nr = sframe_walk(&walk, trace->entries, max_entries);
	if (!may_wait)
		pagefault_enable();

	trace_sframe_walk(memory.reads_left ? walk.end : STACKTRACE_END_DEPTH_LIMIT,
			  trace->entries[trace->nr - 1], trace->nr, walk.nr_guesses);
	return true;
}
