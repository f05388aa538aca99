// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walk a user stack: by SFrame table wherever that works, and by a guess elsewhere.
 *
 * A missing frame misleads less than an invented one, so the walk stops at the
 * first address that cannot be a return address.  But a table must never cost a
 * frame that the frame pointer would have given.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "guess.h"

/* No more than _start has of stack, even with its callee's frame counted in. */
#define ENTRY_FRAME_SIZE	512

/* Go on from the frame that @walk->regs describes. */
static void enter_interrupted_frame(struct sframe_walk *walk)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	sframe_arch_leave_uprobe(walk->memory, &walk->regs, walk->probed);
	walk->frame = (struct sframe_frame){
		.pc		= walk->regs.pc,
		.sp		= walk->regs.dwarf[abi->sp_reg],
		.fp		= walk->regs.dwarf[abi->fp_reg],
		.regs		= walk->regs.dwarf,
		.nr_regs	= SFRAME_ARCH_NR_REGS,
		.interrupted	= true,
	};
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

static enum sframe_status find_rule(struct sframe_walk *walk, struct sframe_rule *rule)
{
	const struct sframe_frame *frame = &walk->frame;
	enum sframe_status status = sframe_look_up(walk, sframe_lookup_pc(frame), rule);
	bool may_be_in_clone = frame->interrupted && sframe_in_last_range(walk, frame->pc);
	unsigned long before_clone;

	/* Runtimes mark their own functions as signal frames too, so let the code decide. */
	if (status == SFRAME_SIGNAL_TRAMPOLINE && sframe_is_readable(walk, frame->pc))
		status = SFRAME_NO_ENTRY;

	/* Hand-written code has no entry, or that of a leaf function whatever it does. */
	if (status == SFRAME_OK ? rule->ra.base != SFRAME_UNCHANGED : status != SFRAME_NO_ENTRY)
		return status;
	if (sframe_at_sigreturn(walk))
		return SFRAME_SIGNAL_TRAMPOLINE;
	if (may_be_in_clone && sframe_arch_is_clone_child(walk->memory, &walk->regs))
		return SFRAME_OUTERMOST;
	if (status == SFRAME_OK)
		return is_never_called(walk) ? SFRAME_OUTERMOST : status;

	if (sframe_is_first_frame(walk, frame))
		return SFRAME_OUTERMOST;
	before_clone = may_be_in_clone ? sframe_arch_before_clone(walk->memory, frame->pc) : 0;
	return before_clone ? sframe_look_up(walk, before_clone, rule) : status;
}

/*
 * The start files have no table, and nothing says where _start ends.  When ld.so
 * is run by name, exec does not even learn where it begins; it is then known by
 * the room for one aligned call, and the frame pointer that it cleared.
 */
static bool is_entry_frame(const struct sframe_walk *walk, const struct sframe_frame *frame)
{
	unsigned long size = walk->start_stack - frame->sp;

	if (size == 2 * SFRAME_ARCH_CALL_SIZE && !frame->fp && !frame->interrupted)
		return true;
	return size <= ENTRY_FRAME_SIZE &&
	       frame->pc - sframe_entry_point() < SFRAME_ARCH_ENTRY_SIZE;
}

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
	if (rule->fp.base != SFRAME_FROM_CFA || rule->ra.base != SFRAME_FROM_CFA ||
	    rule->fp.offset != (s64)rule->ra.offset - SFRAME_WORD_SIZE)
		return false;

	rule->cfa = (struct sframe_location){ .base = SFRAME_FROM_REG, .reg = abi->fp_reg };
	return !check_sub_overflow(0, rule->fp.offset, &rule->cfa.offset);
}

static enum sframe_status follow_signal_frame(struct sframe_walk *walk)
{
	const struct sframe_frame trampoline = walk->frame;

	sframe_spend(walk->memory, SFRAME_COST_STEP);
	if (!sframe_arch_signal_regs(walk->memory, &trampoline, &walk->regs))
		return trampoline.sp_is_bound ? SFRAME_REGISTER_LOST : SFRAME_STACK_FAULT;

	enter_interrupted_frame(walk);
	if (sframe_arrive(walk))
		return SFRAME_OK;
	walk->frame = trampoline;
	return SFRAME_BAD_FRAME;
}

/* On failure the frame stays, and the result is why no table was of use. */
static enum sframe_status step_to_caller(struct sframe_walk *walk)
{
	struct sframe_rule rule;
	enum sframe_status status = find_rule(walk, &rule);

	if (status == SFRAME_SIGNAL_TRAMPOLINE)
		status = follow_signal_frame(walk);
	else if (status == SFRAME_OK && !adapt_to_guesses(walk, &rule))
		status = SFRAME_REGISTER_LOST;
	else if (status == SFRAME_OK)
		status = sframe_follow_rule(walk, &rule);
	if (status == SFRAME_OK || status == SFRAME_OUTERMOST)
		return status;

	if (sframe_follow_guess(walk))
		return SFRAME_OK;
	return is_entry_frame(walk, &walk->frame) ? SFRAME_OUTERMOST : status;
}

static unsigned int run_cache(struct sframe_walk *walk, unsigned long *entries, unsigned int room,
			      bool *outermost)
{
	struct sframe_cache *cache = sframe_get_cache();
	unsigned int nr = 0;
	bool is_private;
	u64 generation;

	if (!cache)
		return 0;

	/* From here on, nothing is added under a generation that this task has left. */
	generation = sframe_generation(&is_private);
	if (generation)
		nr = sframe_cache_follow(cache, generation, walk->memory, &walk->frame, entries,
					 room, outermost);
	sframe_put_cache();
	return nr;
}

/* Record frames for as long as their rules are cached, and lead to a frame that is believed. */
static unsigned int follow_cache(struct sframe_walk *walk, unsigned long *entries,
				 unsigned int room, enum sframe_status *status)
{
	const struct sframe_frame first = walk->frame;

	if (first.sp_is_bound)
		return 0;
	if (sframe_is_in_doubt(walk))
		room = 1;

	while (room && walk->memory->budget > 0) {
		bool outermost = false;
		unsigned int nr = run_cache(walk, entries, room, &outermost);

		sframe_spend(walk->memory, SFRAME_COST_CACHE + nr * SFRAME_COST_CACHED_FRAME);
		if (!nr || outermost || sframe_arrive(walk)) {
			*status = outermost ? SFRAME_OUTERMOST : SFRAME_OK;
			walk->nr_cached += nr;
			return nr;
		}

		/* The last rule has led nowhere.  Stop before it, and leave it to the full step. */
		walk->frame = first;
		sframe_enter_range(walk, sframe_lookup_pc(&first));
		room = nr - 1;
	}
	return 0;
}

/* Record one frame or more, and say in @status how the step from the last one went. */
static unsigned int advance(struct sframe_walk *walk, unsigned long *entries, unsigned int room,
			    enum sframe_status *status)
{
	unsigned int nr;

	if (sframe_in_last_range(walk, sframe_lookup_pc(&walk->frame)))
		nr = follow_cache(walk, entries, room, status);
	else
		nr = sframe_follow_bare_code(walk, entries, room);
	if (nr)
		return nr;

	*entries = walk->frame.pc;
	if (walk->memory->budget > 0) {
		*status = step_to_caller(walk);
		if (*status == SFRAME_OK || *status == SFRAME_OUTERMOST || walk->memory->budget > 0)
			return 1;
	}

	walk->ran_out = true;
	*status = SFRAME_OK;
	return 1 + sframe_guess_the_rest(walk, entries + 1, room - 1);
}

static unsigned int reason_for(enum sframe_status status)
{
	switch (status) {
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

/**
 * sframe_walk - record a user stack
 * @walk:        where to begin; gets how the walk ended
 * @entries:     gets the addresses, innermost first
 * @max_entries: the room in @entries, at least 1
 *
 * Return: the number of addresses.
 */
unsigned int sframe_walk(struct sframe_walk *walk, unsigned long *entries,
			 unsigned int max_entries)
{
	enum sframe_status status = SFRAME_OK;
	unsigned int nr = 0;

	sframe_restore_patience(walk);
	enter_interrupted_frame(walk);
	if (walk->probed)
		walk->frame.pc = sframe_unprobed_pc(walk->frame.pc, walk->frame.sp);
	sframe_enter_range(walk, walk->frame.pc);

	do {
		nr += advance(walk, entries + nr, max_entries - nr, &status);
		walk->at_function_start = false;
	} while (status == SFRAME_OK && nr < max_entries && !walk->ran_out);

	walk->end = reason_for(status);
	return nr;
}
