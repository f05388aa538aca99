// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>

#include "excerpt.h"
#include "flow/rule.h"
#include "runtimes/templates.h"

/* How many instructions a part has to build its frame in, or to return without one. */
#define LONGEST_PROLOGUE 200

struct step {
	u64 addr;
	u32 arrival;		/* One more than an index into the states, if a jump leads here. */
	bool follows_data;
	struct instruction instruction;
};

struct reader {
	struct machine machine;
	struct convention convention;
	struct span body;
	struct range range;
	VECTOR(struct step) steps;
	VECTOR(struct state) arrivals;
	struct function function;
};

struct machine native_machine(void)
{
	return (struct machine){ native_object.abi, &NATIVE_ARCH, NATIVE_ARCH.instruction_set };
}

static bool read_steps(struct reader *reader, const struct code *code)
{
	const struct instruction_set *set = reader->machine.set;
	void *decoder = set->open_decoder();
	struct step step = { 0 };

	if (!decoder)
		return false;
	for (u64 at = 0; at < code->size;) {
		step.addr = code->addr + at;
		/* No part begins with a zero, but the last of the zeros before it could swallow its start. */
		if (code->bytes[at] && set->decode(decoder, &(struct code){ code->bytes + at, step.addr, code->size - at },
						   &step.instruction)) {
			vector_push(&reader->steps, step);
			step.follows_data = false;
			at += step.instruction.size;
		} else {
			step.follows_data = true;
			at++;
		}
	}
	set->close_decoder(decoder);
	return !reader->steps.failed;
}

static int compare_step(const void *key, const void *item)
{
	return COMPARE(*(const u64 *)key, ((const struct step *)item)->addr);
}

/* The later step that STEP jumps to, or NULL. */
static struct step *target_of(const struct reader *reader, struct step *step)
{
	const struct instruction *jump = &step->instruction;
	size_t nr_later = reader->steps.items + reader->steps.count - step - 1;

	if (!jump->is_direct || jump->flow == FLOW_CALL || jump->target <= step->addr)
		return NULL;
	return bsearch(&jump->target, step + 1, nr_later, sizeof(*step), compare_step);
}

/* The next step, if control can go straight on to it; or NULL. */
static struct step *successor_of(const struct reader *reader, struct step *step)
{
	bool is_last = step + 1 == reader->steps.items + reader->steps.count;

	return !is_last && can_fall_through(&step->instruction) && !step[1].follows_data ? step + 1 : NULL;
}

/* Return where an indirect jump or a return goes. */
static struct value take_step(const struct reader *reader, const struct step *step, struct state *state)
{
	struct value target = execute(&reader->machine, state, &step->instruction, step - reader->steps.items);

	if (step->instruction.flow == FLOW_CALL)
		return_from_call(&reader->machine, state, preserved_by_abi(&reader->machine));
	return target;
}

/* Only the rule is of use, so spans that differ in no more than their saved registers are to be joined. */
static void describe(const struct reader *reader, const struct state *state, struct span *span)
{
	describe_state(&reader->machine, state, false, span);
	span->saves = all_lost();
	if (span->kind != SPAN_RULE)
		span->kind = SPAN_INEXPRESSIBLE;
}

/* Were the part at STEP called, would it build the frame, or return? */
static bool is_called(const struct reader *reader, struct step *step)
{
	struct state state = reader->convention.entry, at_branch;
	struct step *branched_to = NULL;
	struct span span = { 0 };

	for (int left = LONGEST_PROLOGUE; step && left; left--) {
		struct step *target = target_of(reader, step);

		if (is_return_address(take_step(reader, step, &state)))
			return same_value(stack_pointer(&reader->machine, &state), named_value(VALUE_CFA, 0, 0));
		if (!state.is_described)
			describe(reader, &state, &span);
		state.is_described = true;
		if (are_alike(&span, &reader->body))
			return true;

		if (target) {
			branched_to = target;
			at_branch = state;
		}
		step = successor_of(reader, step);
		if (!step && branched_to) {
			step = branched_to;
			state = at_branch;
			branched_to = NULL;
		}
	}
	return false;
}

/* A call goes through such a stub, which says whom it is for.  One that is not bound yet jumps to itself. */
static bool is_call_stub(const struct reader *reader, struct step *step)
{
	const struct effect *load = step->instruction.effects;
	const struct step *next = successor_of(reader, step);

	return step->instruction.nr_effects == 1 && load->operation == OP_SET && load->base == NO_REG &&
	       next && next->instruction.flow == FLOW_JUMP && next->instruction.is_direct &&
	       (next->instruction.target == next->addr || next->instruction.target < reader->range.start ||
		next->instruction.target >= reader->range.end);
}

static bool pushes_frame_pointer(const struct reader *reader, const struct instruction *instruction)
{
	return instruction->nr_effects == 2 && instruction->effects->operation == OP_STORE &&
	       instruction->effects->reg == reader->machine.abi->fp_reg;
}

/* Two ways can know the same frame by different names, or one can have lost track of it. */
static void join(const struct reader *reader, const struct step *step, const struct state *jumper, struct state *state)
{
	struct value sp = stack_pointer(&reader->machine, state), other_sp = stack_pointer(&reader->machine, jumper);
	struct span span = { 0 };

	if (!merge_states(&reader->machine, state, jumper, step - reader->steps.items) && state->is_described &&
	    same_value(sp, other_sp) && is_near_cfa(sp))
		return;
	describe(reader, state, &span);
	if (span.kind != SPAN_RULE && (!is_near_cfa(sp) || !is_near_cfa(other_sp)))
		*state = *jumper;
	state->is_described = false;
}

enum way_in {
	NO_WAY,
	FROM_CALL,	/* Which need not return. */
	STRAIGHT_ON,
};

/* Make STATE, which the step before has left, that of all the ways into STEP. */
static void arrive(const struct reader *reader, struct step *step, enum way_in way, struct state *state)
{
	const struct convention *convention = &reader->convention;
	const struct state *jumper = step->arrival ? &reader->arrivals.items[step->arrival - 1] : NULL;

	if (jumper && way == STRAIGHT_ON) {
		join(reader, step, jumper, state);
	} else if (jumper) {
		*state = *jumper;
		state->is_described = false;
	} else if (way == NO_WAY) {
		*state = is_call_stub(reader, step) || is_called(reader, step) ? convention->entry : convention->body;
	} else if (way == FROM_CALL && is_call_stub(reader, step) && !is_like_entry(&reader->machine, state)) {
		*state = convention->entry;
	} else if (pushes_frame_pointer(reader, &step->instruction) && is_called(reader, step)) {
		*state = convention->entry;
	}
}

static void learn_body(struct reader *reader, const struct state *state)
{
	struct state *body = &reader->convention.body;

	*body = *state;
	body->is_described = false;
	for (unsigned int reg = 0; reg < reader->machine.set->nr_regs; reg++)
		if (reg != reader->machine.abi->sp_reg && (reg != reader->machine.abi->fp_reg ||
							   !has_frame_pointer(&reader->machine, state)))
			body->regs[reg] = UNKNOWN;
	describe(reader, body, &reader->body);
	reader->convention.learns_body = false;
}

static void extend_function(struct reader *reader, struct span span, u64 end)
{
	const struct function *function = &reader->function;

	span.start = function->spans.count ? function->spans.items[function->spans.count - 1].end : reader->range.start;
	span.end = end;
	if (span.start < end)
		append_span(&reader->function, &span);
}

/* A caller is looked up just before its return address, so what lies between the parts has the whole frame too. */
static void follow_steps(struct reader *reader)
{
	struct state state = reader->convention.entry;
	enum way_in way = reader->convention.learns_body ? STRAIGHT_ON : NO_WAY;
	bool is_last_arrival = false;
	struct span span = { 0 };

	vector_for_each(step, &reader->steps) {
		const struct instruction *instruction = &step->instruction;
		struct step *target = target_of(reader, step);

		extend_function(reader, reader->body, step->addr);
		if (instruction->is_filler && way == NO_WAY && !step->arrival)
			continue;

		arrive(reader, step, way, &state);
		if (!state.is_described) {
			describe(reader, &state, &span);
			is_last_arrival = false;
		}
		state.is_described = true;
		extend_function(reader, instruction->flow == FLOW_TRAP ? reader->body : span,
				step->addr + instruction->size);
		if (reader->convention.learns_body && instruction->flow != FLOW_NEXT &&
		    !is_like_entry(&reader->machine, &state))
			learn_body(reader, &state);

		if (target && !target->arrival) {
			if (!is_last_arrival)
				vector_push(&reader->arrivals, state);
			target->arrival = reader->arrivals.count;
			is_last_arrival = true;
		}
		take_step(reader, step, &state);
		if (!successor_of(reader, step))
			way = NO_WAY;
		else if (!instruction->is_filler)
			way = instruction->flow == FLOW_CALL ? FROM_CALL : STRAIGHT_ON;
	}
	extend_function(reader, reader->body, reader->range.end);
}

void describe_templates(struct pieces *pieces, const struct code *code, struct convention convention)
{
	struct reader reader = { .machine = native_machine(), .convention = convention, .range = range_of(code) };
	bool is_read = read_steps(&reader, code);

	describe(&reader, &convention.body, &reader.body);
	if (is_read)
		follow_steps(&reader);
	if (is_read && !reader.arrivals.failed)
		add_piece(pieces, &reader.function);
	else
		pieces->error = -ENOMEM;
	free(reader.steps.items);
	free(reader.arrivals.items);
	free(reader.function.spans.items);
}
