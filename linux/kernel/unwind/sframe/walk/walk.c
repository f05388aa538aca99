// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walk a user stack: by SFrame table wherever that works, and by a guess elsewhere, which
 * goes by the frame pointer or what the architecture has instead.
 *
 * A missing frame misleads less than an invented one, so the walk stops at the
 * first address that cannot be a return address.  But a table must never cost a
 * frame that the frame pointer would have given.
 */
#include "walk.h"

/* Enough to judge one guess when the budget is gone. */
#define LAST_GUESS_BUDGET	4096

/*
 * Return false if @rule needs a register that a guess has lost.  A function that
 * saves a frame record also points at it, which gives the stack pointer back.
 */
static bool adapt_to_guesses(const struct sframe_walk *walk, struct sframe_rule *rule)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	if (rule->cfa.reg == abi->fp_reg)
		return !SFRAME_ARCH_GUESS_LOSES_FP || !walk->nr_guesses || walk->frame.fp;
	if (!walk->frame.sp_is_bound)
		return true;
	if (rule->cfa_addend || rule->cfa_index_scale || rule->anchor.nr_loads ||
	    rule->fp.base != SFRAME_FROM_CFA || rule->ra.base != SFRAME_FROM_CFA ||
	    rule->fp.offset != (s64)rule->ra.offset - SFRAME_WORD_SIZE)
		return false;

	rule->cfa = (struct sframe_location){ .base = SFRAME_FROM_REG, .reg = abi->fp_reg };
	return !check_sub_overflow(0, rule->fp.offset, &rule->cfa.offset);
}

static enum sframe_status follow_signal_frame(struct sframe_walk *walk)
{
	const struct sframe_frame trampoline = walk->frame;

	sframe_spend(walk->memory, SFRAME_COST_STEP);
	if (!sframe_arch_signal_regs(walk->memory, &trampoline, &walk->steps.regs))
		return trampoline.sp_is_bound ? SFRAME_REGISTER_LOST : SFRAME_STACK_FAULT;

	sframe_enter_interrupted_frame(walk);
	if (sframe_arrive(walk))
		return SFRAME_OK;
	walk->frame = trampoline;
	return SFRAME_BAD_FRAME;
}

/* On failure the frame stays, and the result is why no table was of use. */
static enum sframe_status follow_table(struct sframe_walk *walk)
{
	enum sframe_status status;
	struct sframe_rule rule;

	status = sframe_look_up(walk, sframe_lookup_pc(&walk->frame), &rule);
	status = sframe_recognise_frame(walk, status, &rule);
	if (status == SFRAME_SIGNAL_TRAMPOLINE)
		return follow_signal_frame(walk);
	if (status != SFRAME_OK)
		return status;
	if (!adapt_to_guesses(walk, &rule))
		return SFRAME_REGISTER_LOST;

	status = sframe_take_step(walk, &rule, false);
	if (status == SFRAME_REGISTER_LOST && sframe_recover_registers(walk, &rule))
		status = sframe_take_step(walk, &rule, false);
	return status;
}

static bool guess_rule(struct sframe_walk *walk, struct sframe_rule *rule)
{
	if (!walk->steps.at_function_start || walk->nr)
		return sframe_arch_guess_rule(walk->memory, &walk->frame, walk->probed, rule);
	*rule = sframe_pushed_rule(sframe_abi(SFRAME_ARCH_ABI)->sp_reg, SFRAME_WORD_SIZE);
	return true;
}

/* Go on to the caller that a guess gives, if that is believed. */
static bool follow_guess(struct sframe_walk *walk)
{
	struct sframe_rule rule;

	sframe_begin_guess(walk);
	walk->nr_guesses++;
	if (guess_rule(walk, &rule) && sframe_take_step(walk, &rule, true) == SFRAME_OK) {
		walk->frame.sp_is_bound = SFRAME_ARCH_GUESS_LOSES_SP;
		if (SFRAME_ARCH_GUESS_LOSES_FP)
			walk->frame.fp = 0;
		return true;
	}
	walk->nr_guesses--;
	return false;
}

static unsigned int follow_unchecked(struct sframe_walk *walk, unsigned long *entries,
				     unsigned int room)
{
	struct sframe_frame frame = walk->frame;
	struct sframe_window window;
	unsigned int nr = 0;
	bool stepped;

	/* Above the first frame lie the program's arguments, and no return address. */
	while (nr < room &&
	       !sframe_arch_is_first_frame(walk->start_stack - frame.sp, frame.interrupted)) {
		sframe_switch_stacks(walk, &frame);
		if (!sframe_open_window(&window, walk->memory))
			break;
		stepped = sframe_arch_follow_guess(&window, &frame);
		sframe_close_window();
		if (!stepped)
			break;
		sframe_restore_return_address(walk, &frame);
		entries[nr++] = frame.pc;
	}
	return nr;
}

/*
 * With no budget left, record the callers that a plain frame-pointer walk would,
 * at little more than its cost.  Only where a chain begins and ends is it judged.
 */
static unsigned int guess_the_rest(struct sframe_walk *walk, unsigned long *entries,
				   unsigned int room)
{
	unsigned int nr;

	walk->memory->budget = LAST_GUESS_BUDGET;
	if (!room || !follow_guess(walk))
		return 0;
	entries[0] = walk->frame.pc;

	nr = follow_unchecked(walk, entries + 1, room - 1);
	nr = sframe_trim_chain(walk, entries + 1, nr);
	walk->nr_guesses += nr;
	return 1 + nr;
}

/* Go on by a table, or else by a guess.  The result is as for follow_table(). */
static enum sframe_status step_to_caller(struct sframe_walk *walk)
{
	enum sframe_status status = follow_table(walk);

	if (status == SFRAME_OK || status == SFRAME_OUTERMOST)
		return status;
	if (follow_guess(walk))
		return SFRAME_OK;
	return sframe_at_entry_point(walk) ? SFRAME_OUTERMOST : status;
}

/* Record one frame with its names, or all that are left if the budget has gone. */
static unsigned int take_full_step(struct sframe_walk *walk, unsigned long *entries,
				   unsigned int room)
{
	const struct sframe_frame callee = walk->frame;

	*entries = callee.pc;
	if (walk->memory->budget > 0) {
		sframe_restore_patience(walk);
		walk->status = step_to_caller(walk);
		if (walk->status == SFRAME_OK)
			return sframe_name_frame(walk, &callee, entries, room);
		if (walk->status == SFRAME_OUTERMOST || walk->memory->budget > 0)
			return 1;
	}

	walk->steps.ran_out = true;
	walk->status = SFRAME_OK;
	return 1 + guess_the_rest(walk, entries + 1, room - 1);
}

static bool goes_on(const struct sframe_walk *walk, unsigned int max_entries)
{
	return walk->status == SFRAME_OK && walk->nr < max_entries && !walk->steps.ran_out;
}

/* Call this once the first members of @walk->steps are set.  The fast path may have begun. */
void sframe_finish_walk(struct sframe_walk *walk, unsigned long *entries, unsigned int room)
{
	sframe_restore_patience(walk);
	if (!walk->nr) {
		sframe_enter_interrupted_frame(walk);
		if (walk->probed)
			walk->frame.pc = sframe_unprobed_pc(walk->frame.pc, walk->frame.sp);
	}

	while (goes_on(walk, room)) {
		if (walk->memory->budget > 0)
			sframe_walk_fast(walk, entries, room);
		if (goes_on(walk, room))
			walk->nr += take_full_step(walk, entries + walk->nr, room - walk->nr);
	}
}

/* Why @walk has ended, as STACKTRACE_END_*. */
unsigned int sframe_walk_end(const struct sframe_walk *walk)
{
	switch (walk->status) {
	case SFRAME_OK:
		return STACKTRACE_END_DEPTH_LIMIT;
	case SFRAME_OUTERMOST:
		return STACKTRACE_END_OUTERMOST;
	case SFRAME_NO_ENTRY:
		return STACKTRACE_END_NO_TABLE;
	case SFRAME_TABLE_FAULT:
	case SFRAME_STACK_FAULT:
		return STACKTRACE_END_PAGE_MISSING;
	case SFRAME_REGISTER_LOST:
	case SFRAME_BAD_FRAME:
		return STACKTRACE_END_NOT_FOLLOWABLE;
	default:
		return STACKTRACE_END_BAD_TABLE;
	}
}
