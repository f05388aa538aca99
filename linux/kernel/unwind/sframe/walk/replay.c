// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Recover a caller's registers, for the few rules that need more than its two pointers.
 *
 * Restoring every register in every frame would slow down all walks.  So only when
 * such a rule turns up are the steps to it taken again, and the registers are brought
 * along.  A later rule goes on from there, so no step is repeated more than once.
 */
#include "walk.h"

static u32 register_bit(u32 reg)
{
	return reg < SFRAME_MAX_REGS ? 1U << reg : 0;
}

static u32 base_of(const struct sframe_location *location)
{
	return location->base == SFRAME_FROM_REG ? register_bit(location->reg) : 0;
}

static bool has_registers_for(const struct sframe_walk *walk, const struct sframe_rule *rule)
{
	u32 needed = base_of(&rule->cfa) | base_of(&rule->ra) | base_of(&rule->fp);

	if (rule->ra.base == SFRAME_UNCHANGED)
		needed |= register_bit(sframe_abi(SFRAME_ARCH_ABI)->ra_reg);
	if (rule->cfa_index_scale)
		needed |= register_bit(rule->cfa_index);
	if (rule->anchor.nr_loads)
		needed |= register_bit(rule->anchor.reg);
	return !(needed & walk->steps.lost_regs);
}

static bool restore_register(struct sframe_walk *walk, const struct sframe_saves *saves, u32 reg,
			     u64 cfa)
{
	u32 source = saves->at[reg] - SFRAME_SAVE_IN(0);

	if (saves->at[reg] >= SFRAME_SAVE_IN(SFRAME_MAX_REGS))
		return sframe_read(walk->memory, cfa + (s64)saves->at[reg] * SFRAME_WORD_SIZE,
				   &walk->steps.regs.dwarf[reg], SFRAME_WORD_SIZE);

	/* Another register keeps it only until the next call, and may have been restored itself. */
	if (source >= SFRAME_ARCH_NR_REGS || walk->steps.regs_are_callers)
		return false;
	source = array_index_nospec(source, SFRAME_ARCH_NR_REGS);
	walk->steps.regs.dwarf[reg] = walk->steps.regs.dwarf[source];
	return !saves->at[source];
}

/* A register that the callee has not saved is as it was, or the caller could not rely on it. */
static void restore_registers(struct sframe_walk *walk, const struct sframe_saves *saves, u64 cfa)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	for (u32 reg = 0; reg < SFRAME_ARCH_NR_REGS; reg++) {
		if (!saves->at[reg])
			continue;
		if (restore_register(walk, saves, reg, cfa))
			walk->steps.lost_regs &= ~register_bit(reg);
		else
			walk->steps.lost_regs |= register_bit(reg);
	}
	walk->steps.lost_regs |= register_bit(abi->ra_reg);
	walk->steps.lost_regs &= ~(register_bit(abi->sp_reg) | register_bit(abi->fp_reg));
}

/* Make @walk->steps.regs those of the caller. */
static bool replay_step(struct sframe_walk *walk)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);
	struct sframe_frame frame = sframe_frame_of_regs(&walk->steps);
	unsigned long pc = sframe_lookup_pc(&frame);
	struct sframe_saves saves;
	struct sframe_rule rule;

	sframe_spend(walk->memory, 2 * SFRAME_COST_STEP);
	if (walk->memory->budget <= 0 ||
	    sframe_look_up(walk, pc, &rule) != SFRAME_OK || rule.signal ||
	    !has_registers_for(walk, &rule) || !sframe_look_up_saves(walk, pc, &saves) ||
	    sframe_step(abi, walk->memory, &rule, &frame) != SFRAME_OK)
		return false;

	sframe_restore_return_address(walk, &frame);
	restore_registers(walk, &saves, frame.sp + abi->sp_bias);
	walk->steps.regs.pc = frame.pc;
	walk->steps.regs.dwarf[abi->sp_reg] = frame.sp;
	walk->steps.regs.dwarf[abi->fp_reg] = frame.fp;
	walk->steps.regs_are_callers = true;
	return true;
}

/* Give @walk->frame the registers that @rule names, if each frame on the way has a list. */
bool sframe_recover_registers(struct sframe_walk *walk, const struct sframe_rule *rule)
{
	const u64 *sp = &walk->steps.regs.dwarf[sframe_abi(SFRAME_ARCH_ABI)->sp_reg];
	struct sframe_frame *frame = &walk->frame;
	bool has_arrived;

	if (frame->interrupted || frame->sp_is_bound)
		return false;
	do
		has_arrived = *sp == frame->sp && walk->steps.regs.pc == frame->pc;
	while (!has_arrived && *sp <= frame->sp && replay_step(walk));

	if (!has_arrived || !has_registers_for(walk, rule))
		return false;
	frame->regs = walk->steps.regs.dwarf;
	frame->nr_regs = SFRAME_ARCH_NR_REGS;
	return true;
}
