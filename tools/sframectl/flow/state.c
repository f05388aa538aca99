// SPDX-License-Identifier: GPL-3.0-or-later
#include "flow/state.h"

/* In bytes, as SVE allows it. */
#define LONGEST_VECTOR 256

/* Each place has two names: for a stack pointer that it makes, and for one on which paths to it differ. */
static struct value stack_made_at(u32 place)
{
	return named_value(VALUE_OTHER_STACK, 2 * place, 0);
}

static struct value stack_merged_at(u32 place)
{
	return named_value(VALUE_OTHER_STACK, 2 * place + 1, 0);
}

void state_at_entry(const struct machine *machine, struct state *state)
{
	const struct value return_address = named_value(VALUE_RETURN_ADDRESS, 0, 0);
	const struct sframe_abi *abi = machine->abi;
	bool is_pushed = abi->ra_reg == SFRAME_NO_REG;

	*state = (struct state){ .phase = PHASE_CALLED };
	for (unsigned int reg = 0; reg < machine->set->nr_regs; reg++)
		state->regs[reg] = named_value(VALUE_INITIAL, reg, 0);
	state->regs[abi->sp_reg] = named_value(VALUE_CFA, 0, is_pushed ? -SFRAME_WORD_SIZE : 0);
	if (is_pushed)
		state->slots[state->nr_slots++] = (struct slot){ .address = state->regs[abi->sp_reg],
								 .value = return_address };
	else
		state->regs[abi->ra_reg] = return_address;
}

void state_without_caller(const struct machine *machine, struct state *state)
{
	*state = (struct state){ .phase = PHASE_OUTERMOST };
	state->regs[machine->abi->sp_reg] = stack_merged_at(INT32_MAX);
}

struct value value_in_slot(const struct state *state, struct value address)
{
	for (unsigned int i = 0; i < state->nr_slots; i++)
		if (same_value(state->slots[i].address, address))
			return state->slots[i].value;
	return UNKNOWN;
}

u32 unchanged_registers(const struct machine *machine, const struct state *state)
{
	u32 mask = 0;

	for (unsigned int reg = 0; reg < machine->set->nr_regs; reg++)
		mask |= (u32)is_initial(state->regs[reg], reg) << reg;
	return mask;
}

static void keep_slot(struct state *state, unsigned int from, unsigned int to)
{
	if (from != to)
		state->slots[to] = state->slots[from];
}

/* Forget the slots that have a byte from FROM to TO bytes above BASE. */
static void forget_slots(struct state *state, struct value base, s64 from, s64 to)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < state->nr_slots; i++) {
		s64 at = distance_from(base, state->slots[i].address);

		if (at >= to || at + SFRAME_WORD_SIZE <= from || !are_related(base, state->slots[i].address))
			keep_slot(state, i, kept++);
	}
	state->is_described &= state->nr_slots == kept;
	state->nr_slots = kept;
}

/* Pointers into the frame are stored for many reasons; only one on another stack can be the way back. */
static bool is_worth_a_slot(const struct machine *machine, struct value address, struct value value)
{
	if (value.kind == VALUE_INITIAL)
		return preserved_by_abi(machine) >> value.name & 1 && is_initial(value, value.name);
	return is_return_address(value) || (is_near_cfa(value) && !is_near_cfa(address));
}

/* A pointer into an array can seem to hit a slot, on a path that is never taken.  So it counts as unknown. */
static void store(const struct machine *machine, struct state *state, const struct effect *effect,
		  struct value address, struct value value)
{
	bool is_kept = effect->width == SFRAME_WORD_SIZE && is_worth_a_slot(machine, address, value);

	if (!is_on_stack(address) || effect->index != NO_REG || (!is_kept && effect->base != machine->abi->sp_reg))
		return;
	forget_slots(state, address, 0, effect->width);
	state->is_described &= !is_kept;
	if (is_kept && state->nr_slots < MAX_SLOTS)
		state->slots[state->nr_slots++] = (struct slot){ .address = address, .value = value };
}

static bool bears_on_rule(const struct machine *machine, struct value value)
{
	return value.kind >= VALUE_CFA && value.kind <= VALUE_OTHER_STACK &&
	       (value.kind != VALUE_INITIAL || preserved_by_abi(machine) >> value.name & 1);
}

static inline void write_register(const struct machine *machine, struct state *state, unsigned int reg,
				  struct value value)
{
	if (state->is_described &&
	    (reg == machine->abi->fp_reg || bears_on_rule(machine, value) || bears_on_rule(machine, state->regs[reg])))
		state->is_described = false;
	state->regs[reg] = value;
}

static inline void forget_registers(const struct machine *machine, struct state *state, u32 mask)
{
	for (; mask; mask &= mask - 1)
		write_register(machine, state, __builtin_ctz(mask), UNKNOWN);
}

static struct value read_register(const struct state *state, u8 reg)
{
	return reg == NO_REG ? constant(0) : state->regs[reg];
}

static bool is_bare_element(struct value value)
{
	return value.kind == VALUE_FROM_ARRAY && !value.offset && !value.shift;
}

static struct value with_vectors(struct value value, s64 vectors)
{
	if (value.kind == VALUE_CONSTANT)
		value.kind = VALUE_LENGTH;
	if (!is_on_stack(value) && value.kind != VALUE_LENGTH)
		return UNKNOWN;
	return check_add_overflow(value.vectors, vectors, &value.vectors) ? UNKNOWN : value;
}

static struct value indexed_sum(const struct state *state, const struct effect *effect)
{
	struct value base = read_register(state, effect->base), index = read_register(state, effect->index);

	if (effect->shift > 7)
		return UNKNOWN;
	if (index.kind == VALUE_LENGTH && !effect->shift && is_on_stack(base))
		return displaced(with_vectors(base, index.vectors), index.offset + effect->offset);
	if (index.kind == VALUE_CONSTANT) {
		s64 distance = (s64)index.offset * (1 << effect->shift) + effect->offset;

		if (is_on_stack(base) || base.kind == VALUE_CONSTANT || is_bare_element(base) ||
		    effect->index == NO_REG)
			return displaced(base, distance);
		return effect->shift ? UNKNOWN : named_value(VALUE_IN_ARRAY, 0, distance);
	}
	if (base.kind != VALUE_CONSTANT)
		return UNKNOWN;
	if (!is_bare_element(index))
		return named_value(VALUE_IN_ARRAY, 0, base.offset + effect->offset);

	index.shift = effect->shift;
	index.is_signed |= effect->is_signed;
	return displaced(index, base.offset + effect->offset);
}

static inline struct value sum(const struct state *state, const struct effect *effect)
{
	if (effect->index == NO_REG && !effect->shift)
		return displaced(read_register(state, effect->base), effect->offset);
	return indexed_sum(state, effect);
}

static struct value load(const struct state *state, const struct effect *effect)
{
	struct value address = sum(state, effect), element;

	if (is_on_stack(address))
		return effect->width == SFRAME_WORD_SIZE ? value_in_slot(state, address) : UNKNOWN;
	if (address.kind == VALUE_CONSTANT && effect->index == NO_REG)
		return effect->width == SFRAME_WORD_SIZE ? named_value(VALUE_FROM_ADDRESS, address.offset, 0) : UNKNOWN;
	if (address.kind != VALUE_CONSTANT && address.kind != VALUE_IN_ARRAY)
		return UNKNOWN;

	/* Offsets of 32 bits are often loaded first and extended later. */
	element = named_value(VALUE_FROM_ARRAY, address.offset, 0);
	element.width = effect->width;
	element.is_signed = effect->is_signed || effect->width == 4;
	return element;
}

static struct value cut_to_width(struct value value, unsigned int width)
{
	if (width == SFRAME_WORD_SIZE || is_bare_element(value) || value.kind == VALUE_CLONE_RESULT)
		return value;
	return value.kind == VALUE_CONSTANT && value.offset >= 0 ? value : UNKNOWN;
}

static struct value with_bits(struct value value, const struct effect *effect)
{
	u64 mask = ((1ULL << 8 * effect->width) - 1) << effect->shift;

	if (value.kind != VALUE_CONSTANT)
		return UNKNOWN;
	return constant(((s64)value.offset & ~mask) | ((u64)effect->offset << effect->shift & mask));
}

static struct value result_of(const struct state *state, const struct effect *effect, u32 place)
{
	struct value base = read_register(state, effect->base), index = read_register(state, effect->index);

	switch (effect->operation) {
	case OP_SET:
		return cut_to_width(sum(state, effect), effect->width);
	case OP_SUBTRACT:
		if (index.kind == VALUE_CONSTANT && effect->shift < 32)
			return displaced(base, -(s64)index.offset * (1LL << effect->shift));
		if (index.kind == VALUE_LENGTH && !effect->shift && is_on_stack(base))
			return displaced(with_vectors(base, -index.vectors), -(s64)index.offset);
		return is_on_stack(base) && !is_on_stack(index) ? stack_made_at(place) : UNKNOWN;
	case OP_MASK:
		return is_on_stack(base) && effect->offset < 0 ? stack_made_at(place) : UNKNOWN;
	case OP_INSERT:
		return with_bits(base, effect);
	case OP_ADD_VECTORS:
		return with_vectors(base, effect->offset);
	case OP_SIGN:
		base.is_signed = effect->is_signed;
		return is_return_address(base) ? base : UNKNOWN;
	case OP_LOAD:
		return load(state, effect);
	default:
		return effect->reg == NO_REG ? UNKNOWN : state->regs[effect->reg];
	}
}

/* Whatever the stack pointer gets is an address on a stack, and so is the register that it is a copy of. */
static void name_new_stack(const struct machine *machine, struct state *state, const struct instruction *instruction,
			   u32 place)
{
	const struct effect *effect = instruction->effects;
	u32 sp_reg = machine->abi->sp_reg;

	state->regs[sp_reg] = stack_made_at(place);
	if (instruction->nr_effects == 1 && effect->operation == OP_SET && effect->reg == sp_reg &&
	    effect->base != NO_REG && effect->base != sp_reg && effect->index == NO_REG &&
	    !(preserved_by_abi(machine) >> effect->base & 1 && state->regs[effect->base].kind == VALUE_INITIAL))
		state->regs[effect->base] = displaced(state->regs[sp_reg], -effect->offset);
}

static void release_slots(struct state *state, struct value old_sp, struct value sp)
{
	unsigned int kept = 0;

	for (struct slot *slot = state->slots; slot < state->slots + state->nr_slots; slot++) {
		bool is_below = are_related(sp, slot->address) && distance_from(sp, slot->address) < 0;

		slot->is_released |= is_below && are_related(old_sp, sp) && distance_from(old_sp, slot->address) >= 0;
		if (is_below || !slot->is_released)
			keep_slot(state, slot - state->slots, kept++);
	}
	state->nr_slots = kept;
}

static __attribute__((noinline)) struct value apply_effects(const struct machine *machine, struct state *state,
							    const struct instruction *instruction, u32 place)
{
	struct value results[ARRAY_SIZE(instruction->effects)], addresses[ARRAY_SIZE(results)], target = UNKNOWN;
	const struct value sp = stack_pointer(machine, state);
	const unsigned int nr_slots = state->nr_slots;

	for (unsigned int i = 0; i < instruction->nr_effects; i++) {
		results[i] = result_of(state, &instruction->effects[i], place);
		addresses[i] = instruction->effects[i].operation == OP_STORE ? sum(state, &instruction->effects[i]) :
			       UNKNOWN;
	}
	forget_registers(machine, state, instruction->clobbered);

	for (unsigned int i = 0; i < instruction->nr_effects; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->operation == OP_STORE)
			store(machine, state, effect, addresses[i], results[i]);
		else if (effect->reg == TARGET_REG)
			target = results[i];
		else if (effect->operation != OP_COMPARE)
			write_register(machine, state, effect->reg, results[i]);
	}

	if (!is_on_stack(stack_pointer(machine, state)))
		name_new_stack(machine, state, instruction, place);
	if (!same_value(sp, stack_pointer(machine, state)))
		release_slots(state, sp, stack_pointer(machine, state));
	if (!same_value(sp, stack_pointer(machine, state)) || nr_slots != state->nr_slots)
		forget_slots(state, stack_pointer(machine, state), INT64_MIN, -machine->set->red_zone);
	return target;
}

/* Does INSTRUCTION leave the stack pointer and the slots alone, and make no more than one kind of change? */
static bool is_plain(const struct machine *machine, const struct state *state, const struct instruction *instruction)
{
	const struct effect *effect = instruction->effects;

	if (instruction->nr_effects > 1 || instruction->clobbered >> machine->abi->sp_reg & 1)
		return false;
	if (!instruction->nr_effects || effect->operation == OP_COMPARE)
		return true;
	if (effect->operation == OP_STORE)
		return effect->base == NO_REG || effect->index != NO_REG || !is_on_stack(state->regs[effect->base]);
	return !instruction->clobbered && effect->reg != machine->abi->sp_reg && effect->reg != TARGET_REG;
}

struct value execute(const struct machine *machine, struct state *state, const struct instruction *instruction,
		     u32 place)
{
	const struct effect *effect = instruction->effects;

	if (!is_plain(machine, state, instruction))
		return apply_effects(machine, state, instruction, place);
	if (!instruction->nr_effects || effect->operation == OP_STORE || effect->operation == OP_COMPARE)
		forget_registers(machine, state, instruction->clobbered);
	else
		write_register(machine, state, effect->reg, result_of(state, effect, place));
	return UNKNOWN;
}

u32 last_holders_of_return_address(const struct machine *machine, const struct state *state)
{
	u32 mask = 0;

	for (unsigned int i = 0; i < state->nr_slots; i++)
		if (is_return_address(state->slots[i].value))
			return 0;
	for (unsigned int reg = 0; reg < machine->set->nr_regs; reg++)
		mask |= (u32)is_return_address(state->regs[reg]) << reg;
	return mask & preserved_by_abi(machine) ? 0 : mask;
}

void return_from_call(const struct machine *machine, struct state *state, u32 preserved)
{
	const struct sframe_abi *abi = machine->abi;
	u32 lost = ~preserved | (abi->ra_reg == SFRAME_NO_REG ? 0 : 1U << abi->ra_reg);

	forget_registers(machine, state, lost & ~(1U << abi->sp_reg) & UINT32_MAX >> (32 - machine->set->nr_regs));
	forget_slots(state, stack_pointer(machine, state), INT64_MIN, 0);
}

/* That tells a new thread from its parent, and ends the loop that probes a large frame. */
void assume_equal(const struct machine *machine, struct state *state, const struct effect *comparison)
{
	struct value left = state->regs[comparison->reg], right = sum(state, comparison);
	u32 sp_reg = machine->abi->sp_reg;

	if (left.kind == VALUE_CLONE_RESULT && is_constant(right, 0))
		state_without_caller(machine, state);
	else if (comparison->reg == sp_reg && right.kind == VALUE_CFA)
		write_register(machine, state, sp_reg, right);
	else if (comparison->base == sp_reg && left.kind == VALUE_CFA)
		write_register(machine, state, sp_reg, left);
}

bool is_surely_unequal(const struct machine *machine, const struct state *state, const struct effect *comparison)
{
	struct value left = state->regs[comparison->reg], right = sum(state, comparison);
	u32 sp_reg = machine->abi->sp_reg;

	return (comparison->reg == sp_reg || comparison->base == sp_reg) && are_related(left, right) &&
	       !same_value(left, right);
}

bool is_surely_less(const struct state *state, const struct effect *comparison)
{
	struct value left = state->regs[comparison->reg], right = sum(state, comparison);

	return left.kind == VALUE_LENGTH && left.vectors >= 0 && right.kind == VALUE_CONSTANT &&
	       (s64)left.offset + left.vectors * (LONGEST_VECTOR / 8) < right.offset;
}

struct merger {
	struct value sp, other_sp, merged_sp;
	bool is_renamed;	/* The first two differ. */
};

/* Where the paths differ in the stack pointer, what lies as far from it on both is still the same. */
static inline struct value merge_values(const struct merger *merger, struct value value, struct value other)
{
	if (same_value(value, other) && !(merger->is_renamed && are_related(value, merger->merged_sp)))
		return value;
	if (merger->is_renamed && are_related(value, merger->sp) && are_related(other, merger->other_sp) &&
	    distance_from(merger->sp, value) == distance_from(merger->other_sp, other))
		return displaced(merger->merged_sp, distance_from(merger->sp, value));
	return UNKNOWN;
}

static struct value merged_address(const struct merger *merger, const struct slot *slot, const struct state *other)
{
	for (unsigned int i = 0; i < other->nr_slots; i++) {
		if (same_value(slot->value, other->slots[i].value)) {
			struct value address = merge_values(merger, slot->address, other->slots[i].address);

			if (address.kind)
				return address;
		}
	}
	return UNKNOWN;
}

bool merge_states(const struct machine *machine, struct state *state, const struct state *other, u32 place)
{
	const struct value sp = stack_pointer(machine, state), other_sp = stack_pointer(machine, other);
	const struct merger merger = { sp, other_sp, stack_merged_at(place), !same_value(sp, other_sp) };
	bool changed = state->phase != other->phase && state->phase != PHASE_CONFUSED;
	unsigned int kept = 0;

	if (changed)
		state->phase = PHASE_CONFUSED;
	for (unsigned int reg = 0; reg < machine->set->nr_regs; reg++) {
		struct value merged;

		if (!merger.is_renamed && same_value(state->regs[reg], other->regs[reg]))
			continue;
		merged = merge_values(&merger, state->regs[reg], other->regs[reg]);
		changed |= !same_value(merged, state->regs[reg]);
		state->regs[reg] = merged;
	}
	while (!merger.is_renamed && kept < state->nr_slots && kept < other->nr_slots &&
	       same_value(state->slots[kept].address, other->slots[kept].address) &&
	       same_value(state->slots[kept].value, other->slots[kept].value))
		kept++;
	for (unsigned int i = kept; i < state->nr_slots; i++) {
		struct slot slot = state->slots[i];

		slot.address = merged_address(&merger, &slot, other);
		changed |= !same_value(slot.address, state->slots[i].address);
		if (slot.address.kind)
			state->slots[kept++] = slot;
	}
	state->nr_slots = kept;
	return changed;
}
