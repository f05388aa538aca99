// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walk the current task's user stack: by SFrame table where there is one, and
 * by frame pointer elsewhere.
 *
 * A missing frame misleads less than an invented one.  So where a table has a
 * rule that cannot be followed the walk stops, instead of guessing, and it
 * stops at the first return address that does not point to code.
 */
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/unwind_user.h>

#include "internal.h"
#include "step.h"

/**
 * struct walk - the state of one walk
 * @frame:      the frame that it has reached
 * @regs:       backs @frame.regs
 * @range:      the registered range that it met last
 * @table:      that range's header, if @usable
 * @usable:     the header could be read and is good
 * @code_start: the executable mapping that it met last outside any range
 * @code_end:   the end of that mapping
 */
struct walk {
	struct sframe_frame	frame;
	struct sframe_arch_regs	regs;
	struct sframe_range	range;
	struct sframe_table	table;
	bool			usable;
	unsigned long		code_start;
	unsigned long		code_end;
};

static bool in_last_range(const struct walk *walk, unsigned long pc)
{
	return pc >= walk->range.text_start && pc < walk->range.text_end;
}

/* Make @walk->range the one that holds @pc, if any does. */
static bool enter_range(struct walk *walk, unsigned long pc)
{
	enum sframe_table_state state;
	enum sframe_status status;

	if (in_last_range(walk, pc))
		return true;
	if (!sframe_find_range(pc, &walk->range))
		return false;

	/* A table can change, so no verdict on it outlasts the walk. */
	status = sframe_open_range(&walk->table, &walk->range);
	walk->usable = status == SFRAME_OK;

	state = walk->usable ? SFRAME_TABLE_OK : SFRAME_TABLE_BAD;
	if (status != SFRAME_TABLE_FAULT && state != walk->range.state)
		sframe_record_state(&walk->range, state);
	return true;
}

/* Takes no lock, so a racing mmap() can make the answer wrong; it is only a filter. */
static bool is_executable(struct walk *walk, unsigned long addr)
{
	struct vm_area_struct *vma;

	if (addr >= walk->code_start && addr < walk->code_end)
		return true;

	guard(rcu)();
	vma = vma_lookup(current->mm, addr);
	/* The VMA may be reused meanwhile, but under RCU it stays a VMA. */
	if (!vma || !(data_race(vma->vm_flags) & VM_EXEC))
		return false;

	walk->code_start = READ_ONCE(vma->vm_start);
	walk->code_end = READ_ONCE(vma->vm_end);
	return true;
}

static bool frame_is_in_code(struct walk *walk)
{
	unsigned long pc = sframe_lookup_pc(&walk->frame);

	/* No call precedes a trampoline, so one can begin its mapping. */
	return enter_range(walk, pc) || is_executable(walk, pc) ||
	       is_executable(walk, walk->frame.pc);
}

/* Go on from the frame that @walk->regs describes. */
static void enter_interrupted_frame(struct walk *walk)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	walk->frame = (struct sframe_frame){
		.pc		= walk->regs.pc,
		.sp		= walk->regs.dwarf[abi->sp_reg],
		.fp		= walk->regs.dwarf[abi->fp_reg],
		.regs		= walk->regs.dwarf,
		.nr_regs	= ARRAY_SIZE(walk->regs.dwarf),
		.interrupted	= true,
	};
}

static void frame_pointer_rule(bool at_function_start, struct sframe_rule *rule)
{
	static const struct unwind_user_frame body = {
		ARCH_INIT_USER_FP_FRAME((int)sizeof(long))
	}, start = {
		ARCH_INIT_USER_FP_ENTRY_FRAME((int)sizeof(long))
	};
	const struct unwind_user_frame *layout = at_function_start ? &start : &body;
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	*rule = (struct sframe_rule){
		.cfa = {
			.base	= SFRAME_FROM_REG,
			.reg	= layout->use_fp ? abi->fp_reg : abi->sp_reg,
			.offset	= layout->cfa_off,
		},
		.ra = sframe_saved_at(layout->ra_off),
		.fp = sframe_saved_at(layout->fp_off),
	};
}

static enum sframe_status find_rule(struct walk *walk, struct sframe_rule *rule)
{
	unsigned long pc = sframe_lookup_pc(&walk->frame);
	enum sframe_status status;

	if (!in_last_range(walk, pc) || !walk->usable)
		return SFRAME_NO_ENTRY;
	status = sframe_lookup(&walk->table, pc - walk->range.bias, rule);

	/* glibc writes its trampoline's CFI by hand, so the assembler makes no entry. */
	if (status == SFRAME_NO_ENTRY && sframe_arch_is_sigreturn(walk->frame.pc))
		return SFRAME_SIGNAL_TRAMPOLINE;
	return status;
}

static enum sframe_status step_to_caller(struct walk *walk, bool topmost)
{
	struct sframe_rule rule;
	enum sframe_status status = find_rule(walk, &rule);

	switch (status) {
	case SFRAME_OK:
		break;
	case SFRAME_NO_ENTRY:
	case SFRAME_TABLE_FAULT:
		frame_pointer_rule(topmost && unwind_user_at_function_start(current_pt_regs()),
				   &rule);
		break;
	case SFRAME_SIGNAL_TRAMPOLINE:
		if (!sframe_arch_signal_regs(walk->frame.sp, &walk->regs))
			return SFRAME_STACK_FAULT;
		enter_interrupted_frame(walk);
		return SFRAME_OK;
	default:
		return status;
	}
	return sframe_step(sframe_abi(SFRAME_ARCH_ABI), NULL, &rule, &walk->frame);
}

/**
 * sframe_unwind_user - record the current task's user stack
 * @trace:       gets the addresses, innermost first; must be empty
 * @max_entries: the room in @trace, at least 1
 *
 * Context: the task's own, where it may fault and holds no mmap lock.
 *
 * Return: false, with @trace untouched, if this walker is turned off or the
 * task is not running 64-bit user code.
 */
bool sframe_unwind_user(struct unwind_stacktrace *trace, unsigned int max_entries)
{
	struct pt_regs *regs = current_pt_regs();
	struct walk walk = { };

	if (!sframe_enabled() || !current->mm || !user_mode(regs) ||
	    unwind_user_word_size(regs) != sizeof(u64))
		return false;

	sframe_arch_task_regs(regs, &walk.regs);
	enter_interrupted_frame(&walk);
	enter_range(&walk, walk.frame.pc);

	do {
		trace->entries[trace->nr++] = walk.frame.pc;
		cond_resched();
	} while (trace->nr < max_entries &&
		 step_to_caller(&walk, trace->nr == 1) == SFRAME_OK &&
		 frame_is_in_code(&walk));
	return true;
}
