// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Go on to a frame's caller by its table, or by the signal frame that it returns to.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "follow.h"
#include "replay.h"
#include "special.h"
#include "trust.h"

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
	if (rule->cfa_addend || rule->cfa_index_scale ||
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
	if (!sframe_arch_signal_regs(walk->memory, &trampoline, &walk->regs))
		return trampoline.sp_is_bound ? SFRAME_REGISTER_LOST : SFRAME_STACK_FAULT;

	sframe_enter_interrupted_frame(walk);
	if (sframe_arrive(walk))
		return SFRAME_OK;
	walk->frame = trampoline;
	return SFRAME_BAD_FRAME;
}

/* On failure the frame stays, and the result is why no table was of use. */
enum sframe_status sframe_follow_table(struct sframe_walk *walk)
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
