// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Recognise special frames: a signal's trampoline, a thread in clone(), and _start.
 */
#include "walk.h"

/* No more than _start has of stack, even with its callee's frame counted in. */
#define ENTRY_FRAME_SIZE	512

/*
 * Could a pointer to a function have this value?  Interpreters return to aligned
 * addresses in code that they generate, so there the answer tells nothing.
 */
bool sframe_may_be_function(struct sframe_walk *walk, u64 pc)
{
	const struct sframe_region *region = sframe_region_at(walk, pc - 1);

	if (region && region->nr_sources)
		return true;
	return sframe_is_aligned(pc) && !(region && region->is_generated);
}

/* Reading code costs time, and a trampoline lies where a function could. */
bool sframe_at_sigreturn(struct sframe_walk *walk)
{
	const struct sframe_frame *frame = &walk->frame;

	return (!walk->nr_guesses || frame->interrupted ||
		sframe_may_be_function(walk, frame->pc)) &&
	       sframe_arch_is_sigreturn(walk->memory, frame->pc, frame->interrupted);
}

/* A landing pad can come before the CFI that says that a function has no caller. */
static bool is_never_called(const struct sframe_walk *walk)
{
	const struct sframe_frame *frame = &walk->frame;
	u32 link = sframe_abi(SFRAME_ARCH_ABI)->ra_reg;

	return frame->interrupted &&
	       ((link < frame->nr_regs && !frame->regs[link]) ||
		(frame->sp == walk->start_stack && frame->pc == sframe_entry_point()));
}

/* Given the @status and @rule that the tables have for the frame, return what holds for it. */
enum sframe_status sframe_recognise_frame(struct sframe_walk *walk, enum sframe_status status,
					  struct sframe_rule *rule)
{
	const struct sframe_frame *frame = &walk->frame;
	const struct sframe_region *region = sframe_region_at(walk, sframe_lookup_pc(frame));
	bool may_be_in_clone = frame->interrupted && region && region->nr_sources;
	unsigned long before_clone;

	/* Runtimes mark their own functions as signal frames too, so let the code decide. */
	if (status == SFRAME_SIGNAL_TRAMPOLINE && sframe_is_readable(walk, frame->pc))
		status = SFRAME_NO_ENTRY;

	/* Hand-written code has no entry, or that of a leaf function whatever it does. */
	if (status == SFRAME_OK ? rule->ra.base != SFRAME_UNCHANGED : status != SFRAME_NO_ENTRY)
		return status;
	if (status != SFRAME_OK &&
	    sframe_is_foot(walk->start_stack - frame->sp, frame->fp, frame->interrupted))
		return SFRAME_OUTERMOST;
	if (sframe_at_sigreturn(walk))
		return SFRAME_SIGNAL_TRAMPOLINE;
	if (may_be_in_clone && sframe_arch_is_clone_child(walk->memory, &walk->steps.regs))
		return SFRAME_OUTERMOST;
	if (status == SFRAME_OK)
		return is_never_called(walk) ? SFRAME_OUTERMOST : status;

	/* Until sigreturn has restored the registers, the task is just past the trampoline. */
	if (SFRAME_ARCH_SYSCALL_SIZE && may_be_in_clone &&
	    sframe_arch_is_sigreturn(walk->memory, frame->pc - SFRAME_ARCH_SYSCALL_SIZE, true))
		return SFRAME_SIGNAL_TRAMPOLINE;

	before_clone = may_be_in_clone ? sframe_arch_before_clone(walk->memory, frame->pc) : 0;
	return before_clone ? sframe_look_up(walk, before_clone, rule) : status;
}

/* The start files have no table, and nothing says where _start ends. */
bool sframe_at_entry_point(const struct sframe_walk *walk)
{
	const struct sframe_frame *frame = &walk->frame;
	unsigned long size = walk->start_stack - frame->sp;

	return sframe_is_foot(size, frame->fp, frame->interrupted) ||
	       (size <= ENTRY_FRAME_SIZE &&
		frame->pc - sframe_entry_point() < SFRAME_ARCH_ENTRY_SIZE);
}

/* Go on from the frame that @walk->steps.regs describes. */
void sframe_enter_interrupted_frame(struct sframe_walk *walk)
{
	sframe_arch_leave_uprobe(walk->memory, &walk->steps.regs, walk->probed);
	walk->steps.regs_are_callers = false;
	walk->steps.lost_regs = 0;
	walk->frame = sframe_frame_of_regs(&walk->steps);
}
