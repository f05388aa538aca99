// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * At a return, the way back is plain to see.  It follows for each instruction that leads
 * there, which is a proof that needs no start of a function.  From those it spreads along all
 * other edges, the surest first.  Each such step is an assumption, and where two results
 * contradict each other, all that rests on their assumptions is taken back.
 */
#include "live/solve.h"
#include "util/allocate.h"

#define LANDING_PAD_SIZE 4

/* How many instructions a function can have before it builds its frame. */
#define BEFORE_FIRST_MOVE 32

/* In the order of their trust.  The first proves. */
enum step_kind {
	BACK,
	ON,
	BACK_OVER_CALL,
	INTO_CALLEE,
	BACK_TO_TABLE,
	ON_FROM_TABLE,
	ON_OVER_CALL,
	BACK_FROM_LABEL,	/* Over a call.  What follows one that never returns is a label. */
	NR_STEP_KINDS
};

/* For INTO_CALLEE the items are nodes, and otherwise edges.  Those before NEXT have been tried. */
struct steps {
	node_list list;
	size_t next;
};

struct solver {
	const struct graph *graph;
	struct conclusion *conclusions;
	struct steps steps[NR_STEP_KINDS];
	node_list known;	/* In the order in which they became so. */
};

/* The bytes that end with NODE. */
static u64 block_up_to(const struct node *node)
{
	return node->addr + node->instruction.size - STACKTRACE_CODE_BLOCK;
}

/* A way that goes by the frame pointer is the same all through a function, whatever the edge. */
static enum step_kind kind_of_step_back(const struct graph *graph, const struct edge *edge, const struct way_back *way)
{
	if (edge->kind == EDGE_SURE || way->pc.reg == graph->machine.abi->fp_reg)
		return BACK;
	if (edge->kind == EDGE_OF_TABLE)
		return BACK_TO_TABLE;
	for (u32 nr = edge->to; nr; nr = graph->nodes.items[nr].instruction.is_filler ? graph->nodes.items[nr].next : 0)
		if (graph->edges.items[graph->nodes.items[nr].first_in].next_in)
			return BACK_FROM_LABEL;
	return BACK_OVER_CALL;
}

static void conclude(struct solver *solver, u32 nr, struct conclusion conclusion)
{
	static const enum step_kind on[] = { ON, ON_OVER_CALL, ON_FROM_TABLE };
	const struct graph *graph = solver->graph;

	if (solver->conclusions[nr].is_known)
		return;
	conclusion.is_known = true;
	solver->conclusions[nr] = conclusion;
	*vector_add(&solver->known) = nr;

	for_each_edge(edge, graph, nr, in)
		if (!solver->conclusions[edge->from].is_known)
			*vector_add(&solver->steps[kind_of_step_back(graph, edge, &conclusion.way)].list) =
				edge - graph->edges.items;
	for_each_edge(edge, graph, nr, out)
		if (!solver->conclusions[edge->to].is_known)
			*vector_add(&solver->steps[on[edge->kind]].list) = edge - graph->edges.items;
}

static void assume_entry(struct solver *solver, u32 nr)
{
	conclude(solver, nr, (struct conclusion){
		way_at_entry(&solver->graph->machine), solver->graph->nodes.items[nr].addr, .assumption = nr
	});
}

static void weigh_witness(const struct machine *machine, const struct node *node, bool goes_back,
			  struct conclusion *conclusion)
{
	const struct effect *move = effect_on(&node->instruction, machine->abi->sp_reg);

	if (move && move->operation == OP_SET && conclusion->way.sp.reg == move->base &&
	    llabs(move->offset) >= conclusion->weight) {
		conclusion->weight = llabs(move->offset);
		conclusion->witness = goes_back ? node->addr : block_up_to(node);
	}
}

/* What follows a call that never returns is often the next function. */
static bool leads_into_next_function(const struct solver *solver, const struct edge *edge)
{
	return edge->kind == EDGE_AFTER_CALL &&
	       is_way_at_entry(&solver->graph->machine, &solver->conclusions[edge->to].way);
}

/* Is there an aligned place, from node NR on, where the stack grows before much else has happened? */
static bool may_be_next_function(const struct graph *graph, u32 nr)
{
	while (graph->nodes.items[nr].instruction.is_filler)
		nr = graph->nodes.items[nr].next;
	if (graph->nodes.items[nr].addr % FUNCTION_ALIGNMENT)
		return false;
	for (int left = BEFORE_FIRST_MOVE; left && nr; left--, nr = graph->nodes.items[nr].next) {
		const struct instruction *instruction = &graph->nodes.items[nr].instruction;
		const struct effect *move = effect_on(instruction, graph->machine.abi->sp_reg);

		if (move || instruction->flow == FLOW_CALL)
			return move && move->offset < 0;
	}
	return false;
}

static void take_step(struct solver *solver, enum step_kind kind, const struct edge *edge)
{
	const bool goes_back = kind == BACK || kind == BACK_OVER_CALL || kind == BACK_TO_TABLE || kind == BACK_FROM_LABEL;
	const u32 basis = goes_back ? edge->to : edge->from, nr = goes_back ? edge->from : edge->to;
	struct conclusion conclusion = solver->conclusions[basis];
	const struct graph *graph = solver->graph;

	if (solver->conclusions[nr].is_known || (goes_back && leads_into_next_function(solver, edge)))
		return;
	if (kind == ON_OVER_CALL && (may_be_next_function(graph, nr) || is_prologue(graph, nr)))
		return;
	if ((goes_back ? pull_back : push_on)(graph, edge->from, &conclusion.way)) {
		weigh_witness(&graph->machine, &graph->nodes.items[edge->from], goes_back, &conclusion);
		conclusion.basis = basis;
		if (kind > ON || (kind == ON && !conclusion.assumption))
			conclusion.assumption = nr;
		conclude(solver, nr, conclusion);
	}
}

static void spread(struct solver *solver)
{
	for (enum step_kind kind = 0; kind < NR_STEP_KINDS;) {
		struct steps *steps = &solver->steps[kind];
		u32 item;

		if (steps->next == steps->list.count) {
			kind++;
			continue;
		}
		item = steps->list.items[steps->next++];
		if (kind == INTO_CALLEE)
			assume_entry(solver, item);
		else
			take_step(solver, kind, &solver->graph->edges.items[item]);
		kind = 0;
	}
}

static void begin_at_node(struct solver *solver, u32 nr)
{
	const struct graph *graph = solver->graph;
	const struct node *node = &graph->nodes.items[nr];
	const u32 callee = node->instruction.flow == FLOW_CALL && node->instruction.is_direct ?
			   known_node(graph, node->instruction.target) : 0;
	struct conclusion conclusion = { way_at_entry(&graph->machine), .witness = block_up_to(node) };
	const u8 reg = return_register(graph, nr);

	if (reg != NO_REG) {
		conclusion.way.sp.offset = 0;
		conclusion.way.pc = in_register(reg);
	}
	if (reg != NO_REG || (node->instruction.flow == FLOW_RETURN && !is_disguised_jump(graph, nr)))
		conclude(solver, nr, conclusion);
	if (callee)
		*vector_add(&solver->steps[INTO_CALLEE].list) = callee;
	if (node->is_called)
		*vector_add(&solver->steps[INTO_CALLEE].list) = nr;
}

/* It saves a register for the caller, or is at the start of a function but for a landing pad. */
static bool can_begin_frame(const struct machine *machine, const struct node *node)
{
	const struct effect *first = node->instruction.effects;

	return writes(&node->instruction, machine->abi->sp_reg) && node->instruction.nr_effects &&
	       (first->operation == OP_STORE ? first->reg < MAX_REGS && preserved_by_abi(machine) >> first->reg & 1 :
		node->addr % FUNCTION_ALIGNMENT == 0 || node->addr % FUNCTION_ALIGNMENT == LANDING_PAD_SIZE);
}

/* A push in the middle of others says nothing of how the stack was aligned. */
static bool is_first_move(const struct graph *graph, u32 nr)
{
	const u32 sp_reg = graph->machine.abi->sp_reg;
	int left = BEFORE_FIRST_MOVE;

	if (!can_begin_frame(&graph->machine, &graph->nodes.items[nr]))
		return false;
	while (left-- && (nr = graph->nodes.items[nr].previous) && graph->nodes.items[nr].instruction.flow != FLOW_CALL)
		if (writes(&graph->nodes.items[nr].instruction, sp_reg))
			return false;
	return true;
}

static int by_address(const void *a, const void *b, void *nodes)
{
	return COMPARE(((struct node *)nodes)[*(const u32 *)a].addr, ((struct node *)nodes)[*(const u32 *)b].addr);
}

/* For functions that never return, and that no known call leads to. */
static void begin_at_prologues(struct solver *solver)
{
	const struct graph *graph = solver->graph;
	node_list moves = { 0 };

	for (u32 nr = 1; nr < graph->nodes.count; nr++)
		if (!solver->conclusions[nr].is_known && is_first_move(graph, nr))
			*vector_add(&moves) = nr;
	if (moves.count)
		qsort_r(moves.items, moves.count, sizeof(*moves.items), by_address, graph->nodes.items);
	vector_for_each(nr, &moves) {
		if (!solver->conclusions[*nr].is_known && is_prologue(graph, *nr)) {
			assume_entry(solver, *nr);
			spread(solver);
		}
	}
	free(moves.items);
}

static void check_edge(struct solver *solver, const struct edge *edge)
{
	struct conclusion *conclusions = solver->conclusions;
	struct conclusion *from = &conclusions[edge->from], *to = &conclusions[edge->to];
	struct way_back way = to->way;

	if (!from->is_known || !to->is_known || from->basis == edge->to || to->basis == edge->from ||
	    edge->kind == EDGE_OF_TABLE || leads_into_next_function(solver, edge) ||
	    (edge->kind == EDGE_AFTER_CALL && from->assumption == to->assumption) ||
	    !pull_back(solver->graph, edge->from, &way) || !contradict(&way, &from->way))
		return;
	conclusions[from->assumption].is_doubted = conclusions[to->assumption].is_doubted = true;

	/* Its two ways out lead to different callers. */
	from->is_doubted |= !from->assumption && !to->assumption && from->basis && edge->kind == EDGE_SURE;
}

static void take_back_doubted(struct solver *solver)
{
	struct conclusion *conclusions = solver->conclusions;

	for (size_t nr = 1; nr < solver->graph->edges.count; nr++)
		check_edge(solver, &solver->graph->edges.items[nr]);
	conclusions[0].is_doubted = false;
	vector_for_each(nr, &solver->known)
		conclusions[*nr].is_doubted |= conclusions[conclusions[*nr].basis].is_doubted;
}

struct conclusion *solve(const struct graph *graph, const told_list *told, bool is_last_resort)
{
	struct solver solver = { .graph = graph };

	solver.conclusions = allocated(calloc(graph->nodes.count, sizeof(*solver.conclusions)));
	vector_for_each(item, told) {
		for (u64 addr = item->range.start; addr < item->range.end; addr++) {
			u32 nr = known_node(graph, addr);

			if (nr)
				conclude(&solver, nr,
					 (struct conclusion){ item->way, item->witness, .weight = UINT32_MAX });
		}
	}
	for (u32 nr = 1; nr < graph->nodes.count; nr++)
		begin_at_node(&solver, nr);
	spread(&solver);
	if (is_last_resort)
		begin_at_prologues(&solver);
	take_back_doubted(&solver);

	for (enum step_kind kind = 0; kind < NR_STEP_KINDS; kind++)
		free(solver.steps[kind].list.items);
	free(solver.known.items);
	return solver.conclusions;
}
