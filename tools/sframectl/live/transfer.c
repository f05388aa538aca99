// SPDX-License-Identifier: GPL-3.0-or-later
#include "flow/rule.h"
#include "live/transfer.h"

#define LOST in_register(NO_REG)

/* In instructions. */
#define LONGEST_PROLOGUE 64

struct way_back way_at_entry(const struct machine *machine)
{
	const struct sframe_abi *abi = machine->abi;

	if (abi->ra_reg != SFRAME_NO_REG)
		return (struct way_back){ in_register(abi->sp_reg), in_register(abi->ra_reg), in_register(abi->fp_reg) };
	return (struct way_back){
		{ abi->sp_reg, false, SFRAME_WORD_SIZE }, { abi->sp_reg, true, 0 }, in_register(abi->fp_reg)
	};
}

static bool same_place(struct place a, struct place b)
{
	return a.reg == b.reg && a.deref == b.deref && a.offset == b.offset;
}

bool is_way_at_entry(const struct machine *machine, const struct way_back *way)
{
	const struct way_back entry = way_at_entry(machine);

	return same_place(way->sp, entry.sp) && same_place(way->pc, entry.pc);
}

static bool differ(struct place a, struct place b)
{
	return a.reg == b.reg && a.deref == b.deref && a.offset != b.offset;
}

bool contradict(const struct way_back *a, const struct way_back *b)
{
	return differ(a->pc, b->pc) || differ(a->sp, b->sp) || differ(a->fp, b->fp);
}

static struct sframe_location location_of(struct place place, struct place cfa, u32 own_reg)
{
	s32 from_cfa;

	if (place.reg == NO_REG || same_place(place, in_register(own_reg)))
		return sframe_saved_at(0);
	if (place.deref && !cfa.deref && place.reg == cfa.reg &&
	    !check_sub_overflow(place.offset, cfa.offset, &from_cfa) && from_cfa)
		return sframe_saved_at(from_cfa);
	return (struct sframe_location){ SFRAME_FROM_REG, place.reg, place.offset, place.deref };
}

struct sframe_rule rule_of_way(const struct machine *machine, const struct way_back *way)
{
	return (struct sframe_rule){
		.cfa = { SFRAME_FROM_REG, way->sp.reg, way->sp.offset, way->sp.deref },
		.ra = location_of(way->pc, way->sp, machine->abi->ra_reg),
		.fp = location_of(way->fp, way->sp, machine->abi->fp_reg),
	};
}

/* Say PLACE in terms of the registers before INSTRUCTION. */
static struct place substitute(const struct instruction *instruction, struct place place)
{
	const struct effect *effect = effect_on(instruction, place.reg);

	if (!effect)
		return instruction->clobbered >> place.reg & 1 ? LOST : place;
	if (effect->operation == OP_SIGN)
		return place;
	if (!is_simple(effect) ||
	    (effect->operation != OP_SET && (effect->operation != OP_LOAD || place.deref || place.offset)))
		return LOST;

	place.reg = effect->base;
	place.deref |= effect->operation == OP_LOAD;
	return check_add_overflow(place.offset, effect->offset, &place.offset) ? LOST : place;
}

/* Return whether INSTRUCTION stores to PLACE, and make that where it has the word from. */
static bool undo_store(const struct instruction *instruction, struct place *place)
{
	for_each_effect(effect, instruction) {
		if (effect->operation != OP_STORE || !place->deref || effect->base != place->reg ||
		    effect->index != NO_REG || effect->offset >= (s64)place->offset + SFRAME_WORD_SIZE ||
		    effect->offset + effect->width <= place->offset)
			continue;
		*place = is_simple(effect) && effect->offset == place->offset ? in_register(effect->reg) : LOST;
		return true;
	}
	return false;
}

/* SLOT lies below the stack before node NR.  A push that comes next can fill it, unseen by a rule that goes by fp. */
static struct place source_of(const struct graph *graph, u32 nr, struct place slot)
{
	u32 written = 0;

	for (int left = LONGEST_PROLOGUE; nr && left; left--, nr = graph->nodes.items[nr].next) {
		const struct instruction *instruction = &graph->nodes.items[nr].instruction;
		const struct effect *move = effect_on(instruction, slot.reg);

		if (undo_store(instruction, &slot))
			return slot.reg == NO_REG || written >> slot.reg & 1 ? LOST : slot;
		if (instruction->flow != FLOW_NEXT ||
		    (writes(instruction, slot.reg) && (!move || move->operation != OP_SET || move->base != slot.reg ||
						       check_sub_overflow(slot.offset, move->offset, &slot.offset))))
			break;
		for (u32 reg = 0; reg < graph->machine.set->nr_regs; reg++)
			written |= (u32)writes(instruction, reg) << reg;
	}
	return LOST;
}

static bool is_below_stack(const struct machine *machine, struct place place)
{
	return place.deref && place.reg == machine->abi->sp_reg && place.offset < 0;
}

/* On the other side, the stack pointer is so much LOWER. */
static struct place across_call(const struct machine *machine, struct place place, int lower)
{
	if (place.reg != machine->abi->sp_reg)
		return place.reg != NO_REG && preserved_by_abi(machine) >> place.reg & 1 ? place : LOST;
	if (place.offset < 0 || check_add_overflow(place.offset, lower, &place.offset))
		return LOST;
	return place.offset < 0 ? LOST : place;
}

static struct place place_before(const struct graph *graph, u32 nr, struct place after)
{
	const struct instruction *instruction = &graph->nodes.items[nr].instruction;
	const struct machine *machine = &graph->machine;
	struct place place;

	if (after.reg == NO_REG)
		return LOST;
	if (instruction->flow == FLOW_CALL)
		return across_call(machine, after, graph->nodes.items[nr].popped);

	place = substitute(instruction, after);
	undo_store(instruction, &place);
	if (after.deref && is_below_stack(machine, place) && !is_below_stack(machine, after))
		return source_of(graph, nr, place);
	return place;
}

bool pull_back(const struct graph *graph, u32 nr, struct way_back *way)
{
	*way = (struct way_back){
		place_before(graph, nr, way->sp), place_before(graph, nr, way->pc), place_before(graph, nr, way->fp)
	};
	return way->sp.reg != NO_REG && way->pc.reg != NO_REG;
}

static bool put_value(struct state *state, struct place place, struct value value)
{
	struct value *base = &state->regs[place.reg];

	if (!place.deref) {
		*base = displaced(value, -(s64)place.offset);
		return base->kind;
	}
	if (!base->kind)
		*base = named_value(VALUE_OTHER_STACK, UINT32_MAX - place.reg, 0);
	state->slots[state->nr_slots++] = (struct slot){ .address = displaced(*base, place.offset), .value = value };
	return is_on_stack(*base);
}

static bool make_state(const struct machine *machine, const struct way_back *way, struct state *state)
{
	const struct sframe_abi *abi = machine->abi;

	*state = (struct state){ .phase = PHASE_CALLED };
	state->regs[abi->sp_reg] = named_value(VALUE_OTHER_STACK, UINT32_MAX - abi->sp_reg, 0);
	return put_value(state, way->sp, named_value(VALUE_CFA, 0, 0)) &&
	       put_value(state, way->pc, named_value(VALUE_RETURN_ADDRESS, 0, 0)) &&
	       (way->fp.reg == NO_REG || put_value(state, way->fp, named_value(VALUE_INITIAL, abi->fp_reg, 0)));
}

static struct place place_of(const struct sframe_location *location, struct place cfa, u32 own_reg)
{
	struct place slot = { cfa.reg, true, 0 };

	if (location->base == SFRAME_UNCHANGED)
		return in_register(own_reg);
	if (location->base == SFRAME_FROM_REG)
		return (struct place){ location->reg, location->deref, location->offset };
	return cfa.deref || check_add_overflow(cfa.offset, location->offset, &slot.offset) ? LOST : slot;
}

static bool bears_on(const struct instruction *instruction, struct place place)
{
	if (place.reg == NO_REG)
		return false;
	for_each_effect(effect, instruction)
		if (effect->reg == place.reg)
			return true;
	return instruction->clobbered >> place.reg & 1 || undo_store(instruction, &place);
}

/* Only one copy is kept track of, and that which has been popped will not last. */
static struct place prefer_popped(const struct graph *graph, u32 nr, struct place before, struct place after)
{
	if (is_below_stack(&graph->machine, after))
		for_each_effect(effect, &graph->nodes.items[nr].instruction)
			if (effect->operation == OP_LOAD && effect->reg < MAX_REGS && is_simple(effect) &&
			    same_place(before, (struct place){ effect->base, true, effect->offset }))
				return in_register(effect->reg);
	return after;
}

static void take_step(const struct machine *machine, struct state *state, const struct instruction *instruction)
{
	execute(machine, state, instruction, 0);
	if (instruction->flow == FLOW_CALL)
		return_from_call(machine, state, preserved_by_abi(machine));
}

bool push_on(const struct graph *graph, u32 nr, struct way_back *way)
{
	const struct instruction *instruction = &graph->nodes.items[nr].instruction;
	const struct machine *machine = &graph->machine;
	const u32 fp_reg = machine->abi->fp_reg;
	struct span span = { 0 };
	struct state state;

	if (instruction->flow == FLOW_CALL) {
		const int lower = -graph->nodes.items[nr].popped;

		*way = (struct way_back){
			across_call(machine, way->sp, lower), across_call(machine, way->pc, lower),
			across_call(machine, way->fp, lower)
		};
		return way->sp.reg != NO_REG && way->pc.reg != NO_REG;
	}
	if (!bears_on(instruction, way->sp) && !bears_on(instruction, way->pc) && !bears_on(instruction, way->fp) &&
	    !writes(instruction, fp_reg))
		return true;
	if (!make_state(machine, way, &state))
		return false;
	take_step(machine, &state, instruction);
	describe_state(machine, &state, true, &span);
	if (span.kind != SPAN_RULE || needs_extension(&span.rule))
		return false;

	way->sp = place_of(&span.rule.cfa, LOST, NO_REG);
	way->pc = prefer_popped(graph, nr, way->pc, place_of(&span.rule.ra, way->sp, machine->abi->ra_reg));
	way->fp = place_of(&span.rule.fp, way->sp, fp_reg);
	if (span.rule.fp.base == SFRAME_UNCHANGED && !is_initial(state.regs[fp_reg], fp_reg))
		way->fp = LOST;
	return way->pc.reg != NO_REG;
}

/*
 * Only a prologue saves the link register.  Without one, the stack is aligned at each call and
 * between any two, and so is one word off only from a function's entry to its first call.
 */
bool is_prologue(const struct graph *graph, u32 nr)
{
	const struct machine *machine = &graph->machine;
	struct state state;
	struct value sp;

	state_at_entry(machine, &state);
	for (int left = LONGEST_PROLOGUE; nr && left; left--) {
		const struct node *node = &graph->nodes.items[nr];

		sp = stack_pointer(machine, &state);
		if (!is_near_cfa(sp) || sp.offset > -way_at_entry(machine).sp.offset)
			return false;
		if (machine->abi->ra_reg != SFRAME_NO_REG && !last_holders_of_return_address(machine, &state))
			return is_return_address(state.regs[machine->abi->ra_reg]);
		if (node->instruction.flow == FLOW_CALL)
			return machine->abi->ra_reg == SFRAME_NO_REG && is_aligned(sp);
		take_step(machine, &state, &node->instruction);
		nr = node->next ?: graph->edges.items[node->first_out].to;
	}
	return false;
}
