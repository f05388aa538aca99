// SPDX-License-Identifier: GPL-3.0-or-later
#include <sys/param.h>

#include "flow/infer.h"
#include "flow/trace.h"

/* Compiled code takes about 2 for each byte. */
#define BUDGET_PER_BYTE 16

#define MAX_CODE_SEGMENTS 16

/* No C or assembly has so many instructions that keep to no convention, and never return. */
#define MANY_FUTILE 10000

struct inference {
	const struct task *task;
	struct survey survey;
	struct trace trace;
	struct span span;	/* Of the instruction that was visited last. */
	bool is_claimed;	/* That instruction. */
	VECTOR(u64) to_try;	/* A stack of starts, with callees above their callers. */
	VECTOR(u64) ends;	/* Of the instructions that have been claimed, and that nothing follows. */
};

bool workshop_begin_excerpt(struct workshop *workshop, const struct object *object)
{
	const struct instruction_set *set = object->arch->instruction_set;

	*workshop = (struct workshop){
		.object = object, .machine = { object->abi, object->arch, set }, .links.object = object,
		.decoder = set ? set->open_decoder() : NULL, .is_excerpt = true,
	};
	return !set || workshop->decoder || fail_for_memory(object->problem);
}

bool workshop_begin(struct workshop *workshop, const struct object *object)
{
	if (!workshop_begin_excerpt(workshop, object))
		return false;
	workshop->is_excerpt = false;
	workshop->plt.start = UINT64_MAX;
	vector_for_each(section, &object->sections) {
		if (is_plt_section(object, section)) {
			workshop->plt.start = MIN(workshop->plt.start, section->sh_addr);
			workshop->plt.end = MAX(workshop->plt.end, section->sh_addr + section->sh_size);
		}
	}
	vector_for_each(section, &object->sections)
		if (!is_plt_section(object, section) && section->sh_addr > workshop->plt.start)
			workshop->plt.end = MIN(workshop->plt.end, section->sh_addr);
	workshop->plt.start = MIN(workshop->plt.start, workshop->plt.end);
	return links_read(&workshop->links, object);
}

void workshop_end(struct workshop *workshop)
{
	links_free(&workshop->links);
	if (workshop->decoder)
		workshop->machine.set->close_decoder(workshop->decoder);
}

static void claim_instruction(u64 addr, const struct instruction *instruction, const struct state *state, void *context)
{
	struct inference *inference = context;
	struct survey *survey = &inference->survey;
	bool fp_is_scratch = survey->functions.items[survey->functions.count - 1].fp_is_scratch;
	bool is_as_before = state->is_described && inference->is_claimed;
	struct span *span = &inference->span;

	if (!state->is_described)
		describe_state(&survey->workshop->machine, state, fp_is_scratch, span);
	span->start = addr;
	span->end = addr + instruction->size;
	span->source = SOURCE_INSTRUCTIONS;
	inference->is_claimed = add_claim(survey, span, is_as_before);
	if (!inference->is_claimed)
		return;

	if (!can_fall_through(instruction) || instruction->flow == FLOW_CALL)
		vector_push(&inference->ends, span->end);
	if (inference->task->observe)
		inference->task->observe(&(struct finding){ span, instruction, state, fp_is_scratch,
							    inference->trace.is_proved, is_as_before },
					 inference->task->context);
}

static void claim_trace(struct inference *inference, struct traced_function function)
{
	function.uses_key_b |= inference->trace.uses_key_b;
	vector_push(&inference->survey.functions, function);
	if (!inference->survey.functions.failed)
		visit_instructions(&inference->trace, claim_instruction, inference);
}

/* To prove STATE, a fragment must restore the saved registers from where STATE has them. */
static void forget_all_but_frame(const struct machine *machine, struct state *state)
{
	for (unsigned int i = 0; i < state->nr_slots; i++)
		if (state->slots[i].value.kind == VALUE_INITIAL &&
		    is_initial(state->regs[state->slots[i].value.name], state->slots[i].value.name))
			state->regs[state->slots[i].value.name] = UNKNOWN;

	for (unsigned int reg = 0; reg < machine->set->nr_regs; reg++)
		if (state->regs[reg].kind == VALUE_CONSTANT || state->regs[reg].kind > VALUE_OTHER_STACK)
			state->regs[reg] = UNKNOWN;
}

/* The names of other stacks are the last trace's, and the next will use them again. */
static void rename_stack(struct value *value)
{
	if (value->kind == VALUE_OTHER_STACK)
		value->name |= 1U << 31;
}

static struct state as_hypothesis(const struct machine *machine, struct state state)
{
	forget_all_but_frame(machine, &state);
	for (unsigned int reg = 0; reg < machine->set->nr_regs; reg++)
		rename_stack(&state.regs[reg]);
	for (unsigned int i = 0; i < state.nr_slots; i++)
		rename_stack(&state.slots[i].address);
	return state;
}

/*
 * The targets of computed jumps, and the code that exceptions land in, follow parts of the
 * function that has just been claimed.  Try the states of its body on each such place.
 */
static void adopt_fragments(struct inference *inference, struct traced_function owner)
{
	struct trace *trace = &inference->trace;
	struct state states[MAX_BODY_STATES];
	unsigned int nr_states = trace->nr_body_states;

	for (unsigned int i = 0; i < nr_states; i++)
		states[i] = as_hypothesis(trace->machine, trace->body_states[i]);

	while (nr_states && inference->ends.count) {
		u64 addr = skip_padding(&inference->survey, inference->ends.items[--inference->ends.count]);

		/* What a jump leads to is for the code with that jump to claim. */
		if (marks_at(&inference->survey, addr) & MARK_JUMPED_TO || looks_like_start(&inference->survey, addr))
			continue;
		for (unsigned int i = 0; i < nr_states && is_unclaimed(&inference->survey, addr); i++)
			if (trace_code(trace, addr, &states[i], LIKELY_FRAGMENT, false))
				claim_trace(inference, owner);
	}
	inference->ends.count = 0;
}

/* Only a helper that is private to some assembly code can leave it to its callers to save the frame pointer. */
static void claim_function(struct inference *inference, u64 start)
{
	const struct summary summary = inference->trace.summary;
	const struct traced_function function = {
		.start = start, .summary = summary, .is_proved = inference->trace.is_proved,
		.is_conventional = inference->trace.is_proved && inference->trace.saved && !inference->trace.defies_abi,
		.uses_key_b = inference->trace.uses_key_b,
		.fp_is_scratch = !(marks_at(&inference->survey, start) & MARK_EXPORTED) &&
				 !(summary.preserved >> inference->trace.machine->abi->fp_reg & 1),
	};

	claim_trace(inference, function);
	adopt_fragments(inference, function);
}

/* Those that lie before the next function; a trace finds the others, but then has to be repeated. */
static bool push_nearby_callees(struct inference *inference, u64 start)
{
	const u16 stops = MARK_OPEN | MARK_CLAIMED | MARK_ENTRY | MARK_POINTED_TO;
	struct survey *survey = &inference->survey;
	size_t before = inference->to_try.count;
	u64 addr = start + 1;

	for (size_t i = first_call_from(survey, start); i < survey->calls.count; i++) {
		const struct call_site *call = &survey->calls.items[i];

		while ((addr = next_marked(survey, addr, call->addr + 1, stops, MARK_OPEN)) <= call->addr &&
		       is_unclaimed(survey, addr) && !looks_like_start(survey, addr))
			addr++;
		if (addr <= call->addr)
			break;
		if (!(marks_at(survey, call->target) & (MARK_TRIED | MARK_CLAIMED)) && call->target != start) {
			if (inference->to_try.count == before)
				vector_push(&inference->to_try, start);
			vector_push(&inference->to_try, call->target);
		}
	}
	return inference->to_try.count > before;
}

/* A caller's rules depend on what its callees preserve, so those come first. */
static void try_function(struct inference *inference, u64 first)
{
	struct survey *survey = &inference->survey;
	struct trace *trace = &inference->trace;
	struct state entry;

	state_at_entry(&survey->workshop->machine, &entry);
	vector_push(&inference->to_try, first);
	while (inference->to_try.count && !inference->to_try.failed) {
		u64 start = inference->to_try.items[--inference->to_try.count];
		u16 marks = marks_at(survey, start);
		bool is_known = marks & MARK_ENTRY, is_again = marks & MARK_TRACED;

		if (marks & (MARK_CLAIMED | MARK_REFUSED) || (marks & MARK_FUTILE && !is_known))
			continue;
		add_marks(survey, start, MARK_TRIED);
		if (!(marks & MARK_TRIED) && looks_like_start(survey, start) && push_nearby_callees(inference, start))
			continue;
		add_marks(survey, start, MARK_TRACED);
		if (trace_code(trace, start, &entry, is_known ? KNOWN_START : LIKELY_START, !is_again)) {
			claim_function(inference, start);
		} else if (is_again || !trace->untried_callees.count) {
			add_marks(survey, start, MARK_REFUSED);
		} else {
			vector_push(&inference->to_try, start);
			vector_for_each(callee, &trace->untried_callees)
				vector_push(&inference->to_try, *callee);
		}
	}
}

static void try_entry_point(struct inference *inference)
{
	const struct workshop *workshop = inference->survey.workshop;
	u64 start = workshop->object->header.e_entry;
	struct state state;

	/* Linkers have given libraries an entry point too, which then returns. */
	state_without_caller(&workshop->machine, &state);
	if (is_unclaimed(&inference->survey, start) && trace_code(&inference->trace, start, &state, KNOWN_START, false))
		claim_trace(inference, (struct traced_function){ .start = start });
	inference->ends.count = 0;
}

/*
 * Haskell's code keeps its stack elsewhere, and has data before each label.  Among so much of
 * that, some will decode as calls and returns, and would prove rules for all the rest.
 */
static bool is_mostly_foreign(const struct survey *survey)
{
	return survey->nr_futile > MANY_FUTILE && survey->nr_futile > survey->nr_claimed;
}

static void try_known_starts(struct inference *inference, const struct range *range)
{
	for (u64 addr = range->start;
	     (addr = next_marked(&inference->survey, addr, range->end, MARK_ENTRY, 0)) < range->end; addr++)
		try_function(inference, addr);
}

static void try_likely_starts(struct inference *inference, const struct range *range, u16 passed_over)
{
	const struct survey *survey = &inference->survey;
	u64 after_claim = 0;

	for (u64 addr = range->start; addr < range->end && !is_mostly_foreign(survey); addr++) {
		u16 marks = marks_at(survey, addr);

		if (marks & MARK_CLAIMED) {
			addr = next_marked(survey, addr, range->end, MARK_CLAIMED, MARK_CLAIMED) - 1;
			continue;
		}
		if (marks_at(survey, addr - 1) & MARK_CLAIMED)
			after_claim = skip_padding(survey, addr);
		if (marks & passed_over)
			continue;
		if (addr == after_claim || marks & MARK_AFTER_END ||
		    (marks & MARK_POINTED_TO && marks & MARK_INSTRUCTION))
			try_function(inference, addr);
	}
}

/* The first from *ADDR on, in the ranges from *OPEN to END.  Both are moved past it. */
static const struct claim *next_claim(const struct survey *survey, u64 *addr, const struct range **open,
				      const struct range *end)
{
	for (; *open < end; ++*open) {
		u64 start = next_marked(survey, MAX(*addr, (*open)->start), (*open)->end, MARK_CLAIM_START, 0);

		if (start < (*open)->end) {
			*addr = claim_at(survey, start)->span.end;
			return claim_at(survey, start);
		}
	}
	return NULL;
}

/* Padding within a function gets the rule before it, which saves an entry in the table. */
static void deliver_functions(struct inference *inference, const struct range *open, size_t count)
{
	const struct range *open_end = open + count;
	struct survey *survey = &inference->survey;
	struct function function = { 0 };
	u64 addr = 0, reached = 0;

	for (const struct claim *claim; (claim = next_claim(survey, &addr, &open, open_end));) {
		const struct traced_function *owner = &survey->functions.items[claim->function];

		if (is_mostly_foreign(survey) && !owner->is_conventional)
			continue;
		if (function.spans.count && claim->span.start != owner->start &&
		    owner->uses_key_b == function.uses_key_b &&
		    (reached == claim->span.start || skip_padding(survey, reached) == claim->span.start)) {
			function.spans.items[function.spans.count - 1].end = claim->span.start;
		} else if (function.spans.count) {
			inference->task->take_function(&function, inference->task->context);
			function.spans.count = 0;
		}
		function.uses_key_b = owner->uses_key_b;
		append_span(&function, &claim->span);
		reached = claim->span.end;
	}
	if (function.spans.count)
		inference->task->take_function(&function, inference->task->context);
	survey->workshop->lacks_memory |= function.spans.failed;
	free(function.spans.items);
}

static void mark_pointed_to(u64 pointer, void *survey)
{
	add_marks(survey, pointer, MARK_POINTED_TO);
}

/* The COUNT ranges from OPEN on lie in one segment. */
static bool begin_inference(struct inference *inference, struct workshop *workshop, const struct task *task,
			    const struct range *open, size_t count)
{
	const struct code code = loaded_code(workshop->object, open->start, open[count - 1].end - open->start);

	*inference = (struct inference){ .task = task, .trace.survey = &inference->survey };
	if (!survey_begin(&inference->survey, workshop, &code))
		return false;
	inference->survey.starts = task->starts;
	inference->survey.nr_starts = task->nr_starts;

	workshop->budget = 0;
	for (size_t i = 0; i < count; i++) {
		open_range(&inference->survey, open[i].start, open[i].end);
		workshop->budget += BUDGET_PER_BYTE * (open[i].end - open[i].start);
	}
	return true;
}

static void end_inference(struct inference *inference)
{
	inference->survey.workshop->lacks_memory |= inference->to_try.failed || inference->ends.failed;
	free(inference->to_try.items);
	free(inference->ends.items);
	trace_free(&inference->trace);
	survey_free(&inference->survey);
}

static void infer_in_segment(struct inference *inference, const struct range *open, size_t count)
{
	struct survey *survey = &inference->survey;
	const struct links *links = &survey->workshop->links;

	for (size_t i = 0; i < inference->task->nr_starts; i++)
		add_marks(survey, inference->task->starts[i], MARK_ENTRY | MARK_EXPORTED);
	vector_for_each(start, &links->exported_functions)
		add_marks(survey, *start, MARK_ENTRY | MARK_EXPORTED);
	visit_pointers(links, mark_pointed_to, survey);
	for (size_t i = 0; i < count; i++)
		sweep_range(survey, open[i].start, open[i].end);
	finish_sweeping(survey);

	try_entry_point(inference);
	for (size_t i = 0; i < count; i++)
		try_known_starts(inference, &open[i]);

	/* What something jumps to is best left to that, if it can be traced. */
	for (size_t i = 0; i < count; i++)
		try_likely_starts(inference, &open[i], MARK_JUMPED_TO);
	for (size_t i = 0; i < count; i++)
		try_likely_starts(inference, &open[i], 0);
	deliver_functions(inference, open, count);
}

static const GElf_Phdr *segment_of(const struct object *object, const struct range *range)
{
	return find_load(object, range->start, range->end - range->start);
}

void infer_rules(struct workshop *workshop, const struct task *task)
{
	const struct range *end = task->open + task->nr_open;
	u64 room = workshop->object->size;
	unsigned int nr_segments = 0;

	/* Segments can map the same bytes, and each needs a look at all pointers; so both are bounded. */
	for (const struct range *first = task->open, *next; first < end; first = next) {
		const GElf_Phdr *segment = segment_of(workshop->object, first);
		struct inference inference;

		next = first + 1;
		while (next < end && segment_of(workshop->object, next) == segment)
			next++;
		if (!segment || segment->p_filesz > room || segment->p_filesz > INT32_MAX ||
		    ++nr_segments > MAX_CODE_SEGMENTS)
			continue;
		room -= segment->p_filesz;
		if (begin_inference(&inference, workshop, task, first, next - first))
			infer_in_segment(&inference, first, next - first);
		end_inference(&inference);
	}
}

/*
 * Can it be seen without a survey that RANGE leaves its frame alone?  A sweep reads the same
 * instructions, unless a call or a pointer leads into them.
 */
static bool is_plain_leaf(const struct workshop *workshop, const struct range *range)
{
	const struct code code = loaded_code(workshop->object, range->start, range->end - range->start);
	struct outline outline;

	for (u64 at = 0; at < code.size; at += outline.size) {
		const struct code rest = { code.bytes + at, code.addr + at, code.size - at };

		if (!workshop->machine.set->skim(workshop->decoder, &rest, &outline) || outline.may_move_frame ||
		    outline.address - code.addr < code.size ||
		    (outline.flow == FLOW_CALL && outline.target - code.addr < code.size))
			return false;
	}
	return true;
}

bool trace_one_function(struct workshop *workshop, const struct task *task)
{
	struct inference inference;

	if (is_plain_leaf(workshop, task->open))
		return false;
	if (begin_inference(&inference, workshop, task, task->open, 1)) {
		add_marks(&inference.survey, task->open->start, MARK_ENTRY | MARK_EXPORTED);
		sweep_range(&inference.survey, task->open->start, task->open->end);
		if (inference.survey.moves_frame && task->observe) {
			finish_sweeping(&inference.survey);
			try_function(&inference, task->open->start);
		}
	}
	end_inference(&inference);
	return inference.survey.moves_frame;
}

bool trace_inner_functions(struct workshop *workshop, const struct task *task)
{
	struct inference inference;

	if (begin_inference(&inference, workshop, task, task->open, 1)) {
		sweep_range(&inference.survey, task->open->start, task->open->end);
		if (inference.survey.calls.count && task->observe) {
			finish_sweeping(&inference.survey);
			try_known_starts(&inference, task->open);
			try_likely_starts(&inference, task->open, MARK_JUMPED_TO);
		}
	}
	end_inference(&inference);
	return inference.survey.calls.count;
}
