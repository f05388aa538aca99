// SPDX-License-Identifier: GPL-3.0-or-later
#include "flow/rule.h"

#define THE_CFA named_value(VALUE_CFA, 0, 0)

static bool through_register(const struct state *state, u32 reg, struct value wanted, bool deref,
			     struct sframe_location *location)
{
	s64 offset = distance_from(state->regs[reg], wanted);

	*location = (struct sframe_location){ SFRAME_FROM_REG, reg, (s32)offset, deref };
	return are_related(state->regs[reg], wanted) && offset == (s32)offset;
}

/* A caller's frame has only these two registers at once. */
static bool through_pointers(const struct machine *machine, const struct state *state, struct value wanted,
			     bool deref, struct sframe_location *location)
{
	return through_register(state, machine->abi->sp_reg, wanted, deref, location) ||
	       through_register(state, machine->abi->fp_reg, wanted, deref, location);
}

static bool through_any_register(const struct machine *machine, const struct state *state, struct value wanted,
				 bool deref, struct sframe_location *location)
{
	for (u32 reg = 0; reg < machine->set->nr_regs; reg++)
		if (through_register(state, reg, wanted, deref, location))
			return true;
	return false;
}

/* It points at where the caller's is saved. */
static bool is_frame_record(const struct machine *machine, const struct state *state)
{
	return is_initial(value_in_slot(state, state->regs[machine->abi->fp_reg]), machine->abi->fp_reg);
}

bool has_frame_pointer(const struct machine *machine, const struct state *state)
{
	return is_on_stack(state->regs[machine->abi->fp_reg]) && is_frame_record(machine, state);
}

static bool is_popped(const struct machine *machine, const struct state *state, const struct slot *slot)
{
	struct value sp = stack_pointer(machine, state);

	return are_related(sp, slot->address) && distance_from(sp, slot->address) < 0;
}

static bool find_cfa_in_slot(const struct machine *machine, const struct state *state, bool has_addend,
			     struct sframe_rule *rule)
{
	bool prefers_fp = has_frame_pointer(machine, state);

	for (const struct slot *slot = state->slots; slot < state->slots + state->nr_slots; slot++) {
		if (!is_near_cfa(slot->value) || !slot->value.offset == has_addend || slot->value.offset == INT32_MIN ||
		    is_popped(machine, state, slot))
			continue;
		if ((prefers_fp && through_register(state, machine->abi->fp_reg, slot->address, true, &rule->cfa)) ||
		    through_pointers(machine, state, slot->address, true, &rule->cfa)) {
			rule->cfa_addend = -slot->value.offset;
			return true;
		}
	}
	return false;
}

/*
 * As compilers do, go by a frame pointer for as long as the frame lasts: that needs
 * fewer rows, and the kernel can follow it after a guess or from another stack.
 */
static bool find_cfa(const struct machine *machine, const struct state *state, struct sframe_rule *rule)
{
	return (has_frame_pointer(machine, state) &&
		through_register(state, machine->abi->fp_reg, THE_CFA, false, &rule->cfa)) ||
	       through_pointers(machine, state, THE_CFA, false, &rule->cfa) ||
	       find_cfa_in_slot(machine, state, false, rule) || find_cfa_in_slot(machine, state, true, rule) ||
	       through_any_register(machine, state, THE_CFA, false, &rule->cfa);
}

static bool is_copy_of(struct value value, struct value wanted)
{
	value.is_signed = false;
	return same_value(value, wanted);
}

/* Return the copy of WANTED that LOCATION is made to lead to, or nothing.  A slot lasts longest. */
static struct value find_copy(const struct machine *machine, const struct state *state, struct value wanted,
			      u32 own_reg, struct sframe_location *location)
{
	bool is_in_own = own_reg != SFRAME_NO_REG && is_copy_of(state->regs[own_reg], wanted);

	for (const struct slot *slot = state->slots; slot < state->slots + state->nr_slots; slot++) {
		if (!is_copy_of(slot->value, wanted) || (is_in_own && is_popped(machine, state, slot)))
			continue;
		*location = sframe_saved_at(slot->address.offset);
		if ((is_near_cfa(slot->address) && slot->address.offset) ||
		    through_register(state, machine->abi->fp_reg, slot->address, true, location) ||
		    through_register(state, machine->abi->sp_reg, slot->address, true, location))
			return slot->value;
	}

	*location = sframe_saved_at(0);
	if (is_in_own)
		return state->regs[own_reg];
	for (u32 reg = 0; reg < machine->set->nr_regs; reg++) {
		if (is_copy_of(state->regs[reg], wanted)) {
			*location = (struct sframe_location){ .base = SFRAME_FROM_REG, .reg = reg };
			return state->regs[reg];
		}
	}
	return UNKNOWN;
}

static void describe_saves(const struct machine *machine, const struct state *state, struct saves *saves)
{
	s16 at[MAX_REGS] = { 0 };
	unsigned int nr = 0;

	for (const struct slot *slot = state->slots; slot < state->slots + state->nr_slots; slot++) {
		struct sframe_location location = sframe_saved_at(slot->address.offset);
		u32 reg = slot->value.name;

		if (slot->value.kind == VALUE_INITIAL && is_near_cfa(slot->address) && !at[reg] &&
		    !(is_popped(machine, state, slot) && is_initial(state->regs[reg], reg)))
			at[reg] = save_at(&location);
	}
	for (u32 left = machine->arch->callee_saved; left; left &= left - 1) {
		u32 reg = __builtin_ctz(left);

		saves->at[nr++] = at[reg] ?: is_initial(state->regs[reg], reg) ? 0 : SFRAME_SAVE_LOST;
	}
}

void describe_state(const struct machine *machine, const struct state *state, bool fp_is_scratch, struct span *span)
{
	const struct sframe_abi *abi = machine->abi;
	struct sframe_rule *rule = &span->rule;
	struct value return_address;

	*span = (struct span){ .start = span->start, .end = span->end, .kind = SPAN_INEXPRESSIBLE };
	if (state->phase != PHASE_CALLED || !find_cfa(machine, state, rule)) {
		/* The ABI has a thread's first frame clear the frame pointer. */
		if (state->phase == PHASE_OUTERMOST ||
		    (state->phase == PHASE_CALLED && is_constant(state->regs[abi->fp_reg], 0)))
			span->kind = SPAN_OUTERMOST;
		return;
	}

	return_address = find_copy(machine, state, named_value(VALUE_RETURN_ADDRESS, 0, 0), abi->ra_reg, &rule->ra);
	if (return_address.kind &&
	    (find_copy(machine, state, named_value(VALUE_INITIAL, abi->fp_reg, 0), abi->fp_reg, &rule->fp).kind ||
	     fp_is_scratch)) {
		rule->ra_signed = return_address.is_signed;
		describe_saves(machine, state, &span->saves);
		span->kind = SPAN_RULE;
	}
}

bool is_like_entry(const struct machine *machine, const struct state *state)
{
	struct value sp = stack_pointer(machine, state);
	u32 ra_reg = machine->abi->ra_reg;

	if (ra_reg == SFRAME_NO_REG)
		return is_near_cfa(sp) && sp.offset == -SFRAME_WORD_SIZE && is_return_address(value_in_slot(state, sp));
	return same_value(sp, THE_CFA) && is_return_address(state->regs[ra_reg]);
}

static struct value evaluate(const struct machine *machine, const struct state *state,
			     const struct sframe_location *location, u32 own_reg)
{
	u32 reg = location->base == SFRAME_UNCHANGED ? own_reg : location->reg;
	struct value value = location->base == SFRAME_FROM_CFA ? THE_CFA :
			     reg < machine->set->nr_regs ? state->regs[reg] : UNKNOWN;

	value = displaced(value, location->offset);
	return location->deref ? value_in_slot(state, value) : value;
}

enum verdict judge_span(const struct machine *machine, const struct state *state, bool fp_is_scratch,
			const struct span *span)
{
	const struct sframe_abi *abi = machine->abi;
	const struct sframe_rule *rule = &span->rule;
	struct value cfa;

	if (span->kind != SPAN_RULE || state->phase != PHASE_CALLED)
		return span->kind == SPAN_OUTERMOST && state->phase == PHASE_OUTERMOST ? RULE_HOLDS : RULE_MAY_HOLD;

	cfa = displaced(evaluate(machine, state, &rule->cfa, SFRAME_NO_REG), rule->cfa_addend);
	if (rule->cfa_index_scale)
		return RULE_MAY_HOLD;
	if (!same_value(cfa, THE_CFA))
		return is_near_cfa(cfa) ? RULE_FAILS : RULE_MAY_HOLD;
	if (is_return_address(evaluate(machine, state, &rule->ra, abi->ra_reg)) &&
	    (fp_is_scratch || is_initial(evaluate(machine, state, &rule->fp, abi->fp_reg), abi->fp_reg)))
		return RULE_HOLDS;
	return RULE_MAY_HOLD;
}
