// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Run the walker on the current task, and answer its questions about the task.
 */
#include <linux/auxvec.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/stacktrace.h>
#include <linux/unwind_deferred.h>
#include <linux/uprobes.h>
#include <asm/tlb.h>

#include "internal.h"

#define CREATE_TRACE_POINTS
#include <trace/events/sframe.h>

/* Some 500 for each frame of the deepest stack, where a real one takes 30. */
#define MAX_READS		262144

/* At the time of an event interrupts may be off, so go by the tracer's room. */
#define READS_PER_ENTRY		256
#define MIN_READS		32768

/* Twice the table of LLVM. */
#define MAX_MAPPED_AT_ONCE	SZ_16M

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

/* This moves with any change to the mappings or the registry, and is odd during one. */
unsigned int sframe_mappings_count(void)
{
	unsigned int seq;

	return mmap_lock_speculate_try_begin(current->mm, &seq) ? seq : 1;
}

/*
 * Has the table held only the bytes of a file, or of the vDSO, since the count
 * was @mappings?  Any write to a private mapping, even through ptrace, gives it
 * an anon_vma, which only a change to the mappings takes away.
 */
bool sframe_table_is_constant(const struct sframe_range *range, unsigned int mappings)
{
	const vm_flags_t changeable = VM_WRITE | VM_MAYSHARE | VM_IO | VM_PFNMAP;
	struct vm_area_struct *vma;

	/* The table was read first, and its mapping is judged afterwards. */
	smp_rmb();
	guard(rcu)();
	vma = mappings % 2 ? NULL : vma_lookup(current->mm, range->table_start);
	/* A change that races with this fails the retry. */
	return vma && data_race(range->table_end <= vma->vm_end && !vma->anon_vma &&
				!(vma->vm_flags & changeable)) &&
	       !mmap_lock_speculate_retry(current->mm, mappings);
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
	return !(current->flags & (PF_SIGNALED | PF_POSTCOREDUMP)) && !current->in_execve &&
	       !pagefault_disabled();
}

static bool can_walk(struct pt_regs *regs)
{
	return sframe_enabled() && current->mm && !(current->flags & PF_KTHREAD) &&
	       user_mode(regs) && unwind_user_word_size(regs) == sizeof(u64);
}

static unsigned int walk_task(struct sframe_walk *walk, struct pt_regs *regs,
			      unsigned long *entries, unsigned int max_entries)
{
	unsigned int nr;

	walk->regs = SFRAME_ARCH_TASK_REGS(regs);
	walk->start_stack = READ_ONCE(current->mm->start_stack);
	walk->has_tables = sframe_nr_ranges() > IS_ENABLED(CONFIG_SFRAME_VDSO);
	walk->probed = has_hit_uprobe();
	walk->at_function_start = walk->probed && unwind_user_at_function_start(regs);

	if (walk->memory->nofault)
		pagefault_disable();
	nr = sframe_walk(walk, entries, max_entries);
	if (walk->memory->nofault)
		pagefault_enable();

	trace_sframe_walk(walk->memory->reads_left ? walk->end : STACKTRACE_END_DEPTH_LIMIT,
			  entries[nr - 1], nr, walk->nr_guesses, walk->nr_cached);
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
	struct sframe_memory memory = { .reads_left = MAX_READS, .nofault = !may_wait_for_pages() };
	struct sframe_walk walk = { .memory = &memory };
	struct pt_regs *regs = current_pt_regs();

	if (can_walk(regs))
		trace->nr = walk_task(&walk, regs, trace->entries, max_entries);
	else if (!IS_ENABLED(CONFIG_HAVE_UNWIND_USER_FP) && current->mm && user_mode(regs))
		trace->nr = stack_trace_save_user(trace->entries, max_entries);
	else
		return false;
	return true;
}

/*
 * The deferred walk has brought in the pages for this one stack.  The next
 * sample will be elsewhere in the same objects, so map their whole tables.
 */
static void map_tables(struct callback_head *head)
{
	struct sframe_range range = { 0 };
	size_t room = MAX_MAPPED_AT_ONCE;
	struct unwind_stacktrace trace;

	kfree(head);
	if (!may_wait_for_pages() || !unwind_user_cached(&trace))
		return;

	for (unsigned int i = 0; i < trace.nr && room; i++) {
		unsigned long pc = trace.entries[i];
		size_t size;

		if ((pc >= range.text_start && pc < range.text_end) ||
		    !sframe_find_range(pc, &range))
			continue;
		size = min(range.table_end - range.table_start, room);
		fault_in_readable((const char __user *)range.table_start, size);
		room -= size;
	}
}

/* The unwinder calls this under SRCU, where a wait for a page would hold up others. */
static void queue_map_tables(struct unwind_work *work, struct unwind_stacktrace *trace, u64 cookie)
{
	struct callback_head *head = kmalloc_obj(*head, GFP_KERNEL);

	if (!head)
		return;
	init_task_work(head, map_tables);
	if (task_work_add(current, head, TWA_RESUME))
		kfree(head);
}

static struct unwind_work map_work;

/**
 * sframe_unwind_user_nofault - record the current task's user stack, right now
 * @regs:        its user registers
 * @entries:     gets the addresses, innermost first
 * @max_entries: the room in @entries
 *
 * Pages that were not mapped will be by the time the task is back in user space.
 *
 * Context: any in which RCU is watching, NMI included.
 *
 * Return: the number of addresses; 0 if this walker is turned off or the task
 * is not running 64-bit user code.
 */
unsigned int sframe_unwind_user_nofault(struct pt_regs *regs, unsigned long *entries,
					unsigned int max_entries)
{
	struct sframe_memory memory = {
		.reads_left	= clamp((u64)max_entries * READS_PER_ENTRY, MIN_READS, MAX_READS),
		.nofault	= true,
	};
	struct sframe_walk walk = { .memory = &memory };
	unsigned int nr;
	u64 cookie;

	if (!max_entries || !can_walk(regs))
		return 0;
	if (!sframe_arch_uaccess_okay()) {
		entries[0] = instruction_pointer(regs);
		return 1;
	}

	nr = walk_task(&walk, regs, entries, max_entries);
	if (walk.missed_table || memory.cached_end)
		unwind_deferred_request(&map_work, &cookie);
	return nr;
}

static int __init sframe_task_init(void)
{
	return unwind_deferred_init(&map_work, queue_map_tables);
}

/* Before there is a user task to walk. */
pure_initcall(sframe_task_init);
