// SPDX-License-Identifier: GPL-3.0-or-later
#include "flow/doubts.h"
#include "flow/exits.h"
#include "flow/rule.h"
#include "flow/targets.h"
#include "flow/trace.h"

#define MAX_PASSES 16

/* What a block takes of the budget, which also bounds the memory for their states. */
#define COST_OF_BLOCK 8
#define BYTES_SCANNED_PER_STEP 64

/* In the queue: whether a block is deferred, then where it is, then its index. */
#define KEY_DEFERRED (1ULL << 63)
#define KEY_BLOCK_BITS 20

static void enqueue(struct trace *trace, u32 index)
{
	struct block *block = &trace->blocks.items[index];
	u64 offset = trace->nodes.items[block->node].addr - trace->survey->code.addr;
	u64 key = (block->is_deferred ? KEY_DEFERRED : 0) | offset << KEY_BLOCK_BITS | index;
	size_t at = trace->queue.count;

	if (block->is_queued || !vector_try_extend(&trace->queue, 1))
		return;
	block->is_queued = true;
	for (; at && trace->queue.items[(at - 1) / 2] > key; at = (at - 1) / 2)
		trace->queue.items[at] = trace->queue.items[(at - 1) / 2];
	trace->queue.items[at] = key;
}

static u32 dequeue(struct trace *trace)
{
	u64 *heap = trace->queue.items, last = heap[--trace->queue.count];
	u32 index = *heap % (1U << KEY_BLOCK_BITS);
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < trace->queue.count; at = child) {
		child += child + 1 < trace->queue.count && heap[child + 1] < heap[child];
		if (heap[child] >= last)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	trace->blocks.items[index].is_queued = false;
	return index;
}

static u32 add_node(struct trace *trace, u64 addr)
{
	struct node *node = vector_try_extend(&trace->nodes, 1);

	if (!node)
		return 0;
	*node = (struct node){ .addr = addr };
	if (!decode_at(trace->survey, addr, &node->instruction)) {
		trace->nodes.count--;
		return 0;
	}
	add_marks(trace->survey, addr, MARK_NUMBERED);
	return *number_at(trace->survey, addr) = trace->nodes.count - 1;
}

static inline u32 get_node(struct trace *trace, u64 addr)
{
	return find_node(trace, addr) ?: add_node(trace, addr);
}

static void begin_block(struct trace *trace, const struct path *path, u32 index, bool is_deferred)
{
	struct node *node = &trace->nodes.items[index];
	struct block *block = trace->blocks.count < MAX_BLOCKS ? vector_try_extend(&trace->blocks, 1) : NULL;

	trace->survey->workshop->budget -= COST_OF_BLOCK;
	if (!block) {
		trace->has_failed = true;
		return;
	}
	block->first_path = *path;
	block->node = index;
	block->is_queued = false;
	block->is_deferred = is_deferred;
	node->block = trace->blocks.count - 1;
	enqueue(trace, node->block);

	/* A block that used to go through here now has to add its state. */
	if (node->walked_by)
		enqueue(trace, node->walked_by);
}

static void join_block(struct trace *trace, const struct path *path, u32 index)
{
	struct block *block = &trace->blocks.items[index];
	struct path *first = &block->first_path;
	const struct machine *machine = trace->machine;

	if (!are_in_conflict(machine, &first->state, &path->state)) {
		vindicate(trace, path, index);
	} else if (blame_last_edge(trace, path) || blame_last_edge(trace, first)) {
		return;
	} else {
		/* A call that does not return is made from the deeper frame. */
		bool is_deeper = stack_pointer(machine, &path->state).offset <
				 stack_pointer(machine, &first->state).offset;
		struct state merged = first->state;
		struct span span = { 0 };

		merge_states(machine, &merged, &path->state, block->node);
		describe_state(machine, &merged, true, &span);
		if (span.kind != SPAN_RULE && blame_call_at_depth(trace, is_deeper ? path : first))
			return;
		trace->has_failed |= span.kind != SPAN_RULE && trace->standing != KNOWN_START;
	}
	if (merge_states(machine, &first->state, &path->state, block->node))
		enqueue(trace, index);
}

static void flow_into(struct trace *trace, const struct path *path, u32 node, bool is_deferred)
{
	if (trace->visit)
		return;
	if (trace->nodes.items[node].block)
		join_block(trace, path, trace->nodes.items[node].block);
	else
		begin_block(trace, path, node, is_deferred);
}

static bool is_other_code(const struct workshop *workshop, u64 addr)
{
	return workshop->is_excerpt || is_code(workshop->object, addr, 1);
}

/* Return the node at ADDR if PATH goes on there, and otherwise account for its end. */
static __always_inline u32 arrive(struct trace *trace, const struct path *path, u64 addr)
{
	u16 marks = marks_at(trace->survey, addr);
	u32 node;

	if (trace->visit)
		return marks & MARK_CLAIMED || (marks & MARK_ENTRY && addr != trace->start) ? 0 :
		       find_node(trace, addr);

	if ((marks & MARK_ENTRY && addr != trace->start) || is_in_plt(trace->survey, addr)) {
		enter_function(trace, path, addr);
	} else if (marks & MARK_CLAIM_START) {
		/* Compilers share such code between frames of any size, so it tells nothing. */
		if (path->follows_doubt || trace->standing == LIKELY_FRAGMENT || !is_dead_end(trace->survey, addr))
			join_claim(trace, path, claim_at(trace->survey, addr));
	} else if (!marks && is_other_code(trace->survey->workshop, addr)) {
		if (blame_last_edge(trace, path))
			return 0;
		if (is_like_entry(trace->machine, &path->state) && starts_function(trace->survey, addr))
			leave_properly(trace, path, summary_by_abi(trace->machine), LOOKS_CALLED);
		else
			leave_unproved(trace);
	} else if (marks & MARK_FUTILE && trace->shuns_futile_code) {
		trace->has_shunned = true;
	} else {
		node = get_node(trace, addr);
		if (node)
			return node;
		blame_any(trace, path);
	}
	return 0;
}

static void jump_to(struct trace *trace, struct path *path, u64 addr)
{
	u32 node;

	path->follows_doubt = false;
	node = arrive(trace, path, addr);
	if (node) {
		trace->nodes.items[node].is_jumped_to = true;
		flow_into(trace, path, node, false);
	}
}

static void visit_node(struct trace *trace, u32 index, struct state *state)
{
	trace->visit(trace->nodes.items[index].addr, &trace->nodes.items[index].instruction, state, trace->context);
	state->is_described = true;
}

/* Keep what holds at all such places of one depth.  Indirect jumps matter more than calls. */
static void note_body_state(struct trace *trace, const struct state *state, bool is_at_jump)
{
	const struct machine *machine = trace->machine;
	struct state *known = trace->body_states, *end = known + trace->nr_body_states;

	if (!trace->visit || state->phase != PHASE_CALLED || is_like_entry(machine, state))
		return;
	while (known < end && !same_value(stack_pointer(machine, known), stack_pointer(machine, state)))
		known++;
	if (known < end)
		merge_states(machine, known, state, 0);
	else if (trace->nr_body_states < MAX_BODY_STATES)
		trace->body_states[trace->nr_body_states++] = *state;
	else if (is_at_jump)
		end[-1] = *state;
}

/* What lies after a jump table can be taken for more cases, which then lead anywhere. */
static bool is_far_away(struct trace *trace, u64 target)
{
	if (!trace->end) {
		trace->end = next_marked(trace->survey, trace->start + 1, UINT64_MAX, MARK_OPEN | MARK_ENTRY, MARK_OPEN);
		trace->survey->workshop->budget -= (trace->end - trace->start) / BYTES_SCANNED_PER_STEP;
	}
	return target < trace->start || target >= trace->end;
}

static bool follow_case(struct trace *trace, const struct path *path, u64 target, bool is_guess)
{
	u32 node = marks_at(trace->survey, target) & (MARK_CLAIMED | MARK_ENTRY) ? 0 : get_node(trace, target);
	struct path to_case;

	if (marks_at(trace->survey, target) & MARK_FUTILE && trace->shuns_futile_code) {
		trace->has_shunned = true;
		return true;
	}
	if (!node || trace->nodes.items[node].is_no_case)
		return false;
	to_case = *path;
	doubt_case(trace, &to_case, node, is_guess || is_far_away(trace, target));
	trace->nodes.items[node].is_jumped_to = true;
	flow_into(trace, &to_case, node, false);
	return true;
}

/* Do cases that other code has claimed bear PATH out?  Return 1, 0 if it is not claimed, or -1. */
static int judge_shared_case(const struct trace *trace, const struct path *path, u64 target)
{
	const struct claim *claim = claim_at(trace->survey, target);

	return !claim ? 0 : judge_span(trace->machine, &path->state, false, &claim->span) == RULE_HOLDS ? 1 : -1;
}

/* Where no table can be read, the first case is likely to come next; and only a case can lead to a proof. */
static void follow_cases(struct trace *trace, const struct path *path, u32 index)
{
	const struct node jump = trace->nodes.items[index];
	struct jump_table table = open_jump_table(trace->survey, jump.table);
	bool has_case = false;
	int support = 0;

	if (jump.table.kind == VALUE_CONSTANT) {
		jump_to(trace, &(struct path){ path->state, path->doubt, .has_had_frame = path->has_had_frame },
			jump.table.offset);
		return;
	}
	for (u64 target; jump.table.kind && !trace->has_failed && next_case(&table, &target);) {
		has_case |= follow_case(trace, path, target, false);
		support += judge_shared_case(trace, path, target);
	}
	trace->looks_called |= support > 1 && trace->standing == LIKELY_START;
	if (!has_case && path->state.phase == PHASE_CALLED && !is_like_entry(trace->machine, &path->state))
		follow_case(trace, path, skip_padding(trace->survey, jump.addr + jump.instruction.size), true);
}

static bool is_argument(const struct trace *trace, struct value value)
{
	return value.kind == VALUE_INITIAL && !(preserved_by_abi(trace->machine) >> value.name & 1) &&
	       looks_like_start(trace->survey, trace->start);
}

static void take_indirect_jump(struct trace *trace, struct path *path, u32 node, struct value target)
{
	struct value *table = &trace->nodes.items[node].table;
	const struct state *state = &path->state;

	/* A later walk can know less, and must still reach the same cases. */
	if (target.kind == VALUE_CONSTANT ||
	    (target.kind == VALUE_FROM_ARRAY && (target.offset || target.width == SFRAME_WORD_SIZE)))
		*table = target;
	note_body_state(trace, state, true);
	if (trace->visit)
		return;

	if (is_return_address(target)) {
		take_return(trace, path, target);
	} else if (is_like_entry(trace->machine, state) &&
		   (target.kind == VALUE_FROM_ADDRESS || is_argument(trace, target))) {
		leave_properly(trace, path, summary_through(trace->survey, target), LOOKS_CALLED);
	} else {
		/* If it has taken down a frame, it is making a tail call. */
		if (!is_like_entry(trace->machine, state)) {
			leave_unproved(trace);
		} else if (path->has_had_frame) {
			leave_properly(trace, path, summary_by_abi(trace->machine), LOOKS_CALLED);
		} else {
			leave(trace, unchanged_registers(trace->machine, state),
			      (struct summary){ preserved_by_abi(trace->machine), true, true });
			vindicate(trace, path, 0);
		}
		follow_cases(trace, path, node);
	}
}

static bool is_followed_by_other_code(const struct trace *trace, const struct node *call)
{
	u64 next = call->addr + call->instruction.size;

	return marks_at(trace->survey, next) & (MARK_JUMPED_TO | MARK_POINTED_TO) ||
	       skip_padding(trace->survey, next) != next;
}

/* As the ABI demands, which code that is taken for the start of a function by mistake does not do. */
static bool is_proper_call(const struct trace *trace, const struct state *state)
{
	struct span span = { 0 };

	describe_state(trace->machine, state, true, &span);
	return span.kind == SPAN_RULE && is_aligned(stack_pointer(trace->machine, state));
}

static bool take_call(struct trace *trace, struct path *path, u32 index, struct value target)
{
	struct node *node = &trace->nodes.items[index];

	if (!node->has_callee || !node->instruction.is_direct)
		node->callee = node->instruction.is_direct ? callee_at(trace, node->instruction.target) :
			       summary_through(trace->survey, target);
	node->has_callee = true;

	/* Code that makes a call in that state knows more of the callee than can be seen. */
	node->callee.preserved |= last_holders_of_return_address(trace->machine, &path->state);
	return_from_call(trace->machine, &path->state,
			 node->callee.may_return ? node->callee.preserved : preserved_by_abi(trace->machine));

	if (trace->visit) {
		note_body_state(trace, &path->state, false);
		visit_node(trace, index, &path->state);
	} else if (!node->callee.does_return && !is_aligned(stack_pointer(trace->machine, &path->state)) &&
		   blame_aligned_call(trace, path)) {
		return false;
	} else if (trace->standing == LIKELY_START) {
		bool is_proper = is_proper_call(trace, &path->state);

		trace->looks_called |= is_proper && !path->doubt &&
				       is_near_cfa(stack_pointer(trace->machine, &path->state));
		node->never_returns |= !is_proper && !node->callee.does_return && !path->has_had_frame;
	}

	/* The blame may have been wrong. */
	if (node->never_returns && node->callee.does_return)
		leave_unproved(trace);
	if (node->never_returns || !node->callee.may_return)
		return false;
	if (!trace->visit)
		doubt_return(trace, path, index, is_followed_by_other_code(trace, node));
	return true;
}

static bool take_system_call(const struct machine *machine, struct state *state, struct value number)
{
	const struct instruction_set *set = machine->set;

	/* No function is passed the number there.  glibc ends clone's CFI between the number and the call. */
	if (is_initial(number, set->number_reg)) {
		state->is_described = false;
		state->phase = PHASE_CONFUSED;
	}
	if (is_constant(number, set->clone3) ||
	    (is_constant(number, set->clone) && !is_constant(state->regs[set->second_argument_reg], 0))) {
		state->regs[set->result_reg] = named_value(VALUE_CLONE_RESULT, 0, 0);
		state->is_described = false;
		state->phase = state->phase == PHASE_CALLED ? PHASE_CLONING : PHASE_CONFUSED;
	}
	return !is_constant(number, set->exit) && !is_constant(number, set->exit_group) &&
	       !is_constant(number, set->sigreturn);
}

static void follow_branch(struct trace *trace, struct path *path, u64 target)
{
	bool follows_doubt = path->follows_doubt;

	if (trace->visit)
		return;
	if (!(marks_at(trace->survey, target) & MARK_ENTRY) || target == trace->start)
		jump_to(trace, path, target);
	else if (path->state.phase != PHASE_OUTERMOST)
		branch_to_function(trace, path, target);
	path->follows_doubt = follows_doubt;
}

/* The two ways learn different things from COMPARISON. */
static void split_path(struct trace *trace, struct path *path, const struct instruction *branch,
		       const struct effect *comparison)
{
	struct path taken = *path;
	struct state *equal = branch->flow == FLOW_BRANCH_IF_EQUAL ? &taken.state : &path->state;
	struct state *unequal = equal == &taken.state ? &path->state : &taken.state;

	assume_equal(trace->machine, equal, comparison);
	if (unequal->phase == PHASE_CLONING && equal->phase == PHASE_OUTERMOST) {
		unequal->phase = PHASE_CALLED;
		unequal->is_described = false;
	}
	follow_branch(trace, &taken, branch->target);
}

/* Return false if PATH cannot go straight on. */
static bool take_branch(struct trace *trace, struct path *path, const struct instruction *branch,
			const struct effect *comparison)
{
	bool compares = comparison->operation == OP_COMPARE, differs;

	if (!compares || branch->flow == FLOW_BRANCH || branch->flow == FLOW_BRANCH_IF_LESS ||
	    !can_tell_by_equality(trace->machine, &path->state, comparison)) {
		follow_branch(trace, path, branch->target);
		return !compares || branch->flow != FLOW_BRANCH_IF_LESS || !is_surely_less(&path->state, comparison);
	}
	differs = is_surely_unequal(trace->machine, &path->state, comparison);
	if (!differs || branch->flow == FLOW_BRANCH_IF_UNEQUAL)
		split_path(trace, path, branch, comparison);
	return !differs || branch->flow == FLOW_BRANCH_IF_EQUAL;
}

static u32 initial_bit(const struct state *state, u8 reg)
{
	return reg < MAX_REGS && state->regs[reg].kind == VALUE_INITIAL && is_initial(state->regs[reg], reg) ?
	       1U << reg : 0;
}

/* Before INSTRUCTION: note which of the caller's registers it saves, and whether it uses any that it has not. */
static void note_use_of_registers(struct trace *trace, const struct state *state, const struct instruction *instruction)
{
	u32 callers = preserved_by_abi(trace->machine) & ~trace->saved, used = instruction->clobbered;

	if (!callers)
		return;
	for_each_effect(effect, instruction) {
		if (effect->operation == OP_STORE)
			trace->saved |= initial_bit(state, effect->reg) & callers;
		else if (effect->reg < MAX_REGS)
			used |= 1U << effect->reg;
		used |= initial_bit(state, effect->base);
	}
	trace->defies_abi |= trace->standing != LIKELY_FRAGMENT && used & callers;
}

/* What is left of take_step() for an instruction that does not simply go on.  The nodes can move. */
static bool take_transfer(struct trace *trace, struct path *path, u32 node, u32 previous, struct value number,
			  struct value target)
{
	const struct instruction instruction = trace->nodes.items[node].instruction;
	const struct effect before = *trace->nodes.items[previous].instruction.effects;

	if (is_branch(&instruction))
		return take_branch(trace, path, &instruction, instruction.nr_effects ? instruction.effects : &before);
	else if (instruction.flow == FLOW_CALL)
		return take_call(trace, path, node, target);
	else if (instruction.flow == FLOW_SYSTEM_CALL)
		return take_system_call(trace->machine, &path->state, number);
	else if (instruction.flow == FLOW_JUMP && instruction.is_direct)
		jump_to(trace, path, instruction.target);
	else if (instruction.flow == FLOW_JUMP)
		take_indirect_jump(trace, path, node, target);
	else if (instruction.flow == FLOW_RETURN && !trace->visit)
		take_return(trace, path, target);
	return false;
}

/* Return true if PATH goes on to the next instruction.  PREVIOUS is the node before it in its block, or 0. */
static bool take_step(struct trace *trace, struct path *path, u32 node, u32 previous)
{
	const struct instruction *instruction = &trace->nodes.items[node].instruction;
	const struct machine *machine = trace->machine;
	const struct value *sp = &path->state.regs[machine->abi->sp_reg];
	struct value number = UNKNOWN, target;

	if (instruction->flow == FLOW_SYSTEM_CALL)
		number = path->state.regs[machine->set->number_reg];
	if (!trace->visit)
		note_use_of_registers(trace, &path->state, instruction);
	else if (instruction->flow != FLOW_CALL)
		visit_node(trace, node, &path->state);
	target = execute(machine, &path->state, instruction, node);
	path->follows_doubt &= instruction->is_filler;
	trace->uses_key_b |= instruction->uses_key_b;

	path->has_had_frame |= is_near_cfa(*sp) && sp->offset < -SFRAME_WORD_SIZE;
	if (sp->offset > 0 && is_near_cfa(*sp) && !trace->visit) {
		blame_any(trace, path);
		return false;
	}
	return instruction->flow == FLOW_NEXT || take_transfer(trace, path, node, previous, number, target);
}

/* A suspicious call waits until all else is done, when what follows it may have a state to be judged by. */
static void walk_block(struct trace *trace, u32 block)
{
	struct path path = trace->blocks.items[block].first_path;
	u32 index = trace->blocks.items[block].node, previous = 0;

	path.state.is_described = false;
	while (!trace->has_failed && (trace->visit || --trace->survey->workshop->budget > 0)) {
		const struct node *node;
		bool is_deferred;

		trace->nodes.items[index].walked_by = block;
		if (!take_step(trace, &path, index, previous))
			return;
		previous = index;
		node = &trace->nodes.items[index];
		index = arrive(trace, &path, node->addr + node->instruction.size);
		if (!index)
			return;

		node = &trace->nodes.items[index];
		is_deferred = node->instruction.flow == FLOW_CALL && !trace->visit &&
			      is_followed_by_other_code(trace, node);
		if (node->block || is_deferred || marks_at(trace->survey, node->addr) & MARK_JUMPED_TO) {
			flow_into(trace, &path, index, is_deferred);
			return;
		}
	}
}

static void run_pass(struct trace *trace, const struct state *state)
{
	struct workshop *workshop = trace->survey->workshop;

	trace->blocks.count = trace->doubts.count = 1;
	trace->queue.count = trace->nr_body_states = trace->last_resort = trace->saved = 0;
	trace->summary = (struct summary){ .preserved = UINT32_MAX };
	trace->must_restart = trace->is_proved = trace->looks_called = trace->defies_abi = trace->uses_key_b = false;
	vector_for_each(node, &trace->nodes) {
		node->block = node->walked_by = node->doubt = node->case_doubt = 0;
		node->is_jumped_to = false;
	}

	begin_block(trace, &(struct path){ .state = *state }, 1, false);
	while (trace->queue.count && !trace->has_failed && workshop->budget > 0)
		walk_block(trace, dequeue(trace));
	settle_doubts(trace);
	trace->summary.preserved |= trace->saved;
	trace->has_failed |= workshop->budget <= 0 || trace->nodes.failed || trace->queue.failed;
}

static bool is_convincing(struct trace *trace)
{
	if (trace->standing == KNOWN_START || trace->is_proved || (trace->looks_called && !trace->defies_abi))
		return true;
	if (trace->standing == LIKELY_START && trace->defies_abi) {
		for (size_t i = 1; i < trace->nodes.count; i++)
			add_marks(trace->survey, trace->nodes.items[i].addr, MARK_FUTILE);
		trace->survey->nr_futile += trace->nodes.count;
	}
	return false;
}

bool trace_code(struct trace *trace, u64 start, const struct state *state, enum standing standing,
		bool stop_for_callees)
{
	trace->machine = &trace->survey->workshop->machine;
	trace->start = start;
	trace->end = 0;
	trace->standing = standing;
	trace->nodes.count = trace->blocks.count = trace->doubts.count = trace->untried_callees.count = 0;
	vector_push(&trace->nodes, (struct node){ 0 });
	if (!trace->nodes.count || !vector_try_extend(&trace->blocks, 1) || !vector_try_extend(&trace->doubts, 1) ||
	    !get_node(trace, start))
		return false;

	trace->shuns_futile_code = standing == LIKELY_START;
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		trace->has_failed = trace->has_shunned = false;
		run_pass(trace, state);
		if ((stop_for_callees && trace->untried_callees.count) || trace->survey->workshop->budget <= 0)
			return false;
		if (trace->must_restart)
			continue;
		if (trace->has_failed || !trace->has_shunned || !is_convincing(trace))
			return !trace->has_failed && is_convincing(trace);
		trace->shuns_futile_code = false;
	}
	return false;
}

void visit_instructions(struct trace *trace, instruction_visitor *visit, void *context)
{
	trace->visit = visit;
	trace->context = context;
	for (u32 block = 1; block < trace->blocks.count; block++)
		walk_block(trace, block);
	trace->visit = NULL;
}

void trace_free(struct trace *trace)
{
	trace->survey->workshop->lacks_memory |= trace->nodes.failed || trace->blocks.failed || trace->doubts.failed ||
						 trace->queue.failed || trace->untried_callees.failed;
	free(trace->nodes.items);
	free(trace->blocks.items);
	free(trace->doubts.items);
	free(trace->queue.items);
	free(trace->untried_callees.items);
}
