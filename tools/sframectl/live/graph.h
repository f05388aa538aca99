/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * Instructions in a running process, and where control can go from each.  No function's bounds are
 * known, so instructions can overlap, and some are data.  Nodes and edges have numbers; 0 is none.
 */
#ifndef LIVE_GRAPH_H
#define LIVE_GRAPH_H

#include "flow/state.h"
#include "live/snapshot.h"

#define MOST_NODES 100000
#define MOST_EDGES 200000

enum edge_kind {
	EDGE_SURE,
	EDGE_AFTER_CALL,	/* The call need not return. */
	EDGE_OF_TABLE,		/* The table need not be that long. */
};

struct edge {
	u32 from, to;
	u32 next_in, next_out;
	enum edge_kind kind;
};

/* A table of places to jump to is a node too, whose instruction has no size. */
struct node {
	u64 addr;
	struct instruction instruction;
	u32 first_in, first_out;
	u32 previous, next;	/* As control goes straight on. */
	u32 visit;
	u16 popped;		/* How many bytes of its arguments the callee of a call drops. */
	bool is_expanded;	/* It has its edges out. */
	bool is_called;		/* By a call that a thread seems to have made. */
};

struct graph {
	struct machine machine;
	struct snapshot *snapshot;
	void *decoder;
	VECTOR(struct node) nodes;
	VECTOR(struct edge) edges;
	u32 nr_visits;
};

typedef VECTOR(u32) node_list;

#define for_each_edge(edge, graph, nr, side)							\
	for (const struct edge *edge = (graph)->edges.items + (graph)->nodes.items[nr].first_##side;	\
	     edge != (graph)->edges.items; edge = (graph)->edges.items + edge->next_##side)

void begin_graph(struct graph *graph, const struct machine *machine, struct snapshot *snapshot);
void clear_graph(struct graph *graph);
void free_graph(struct graph *graph);

/* The second adds the node if it is new, which can move all nodes. */
u32 known_node(const struct graph *graph, u64 addr);
u32 node_at(struct graph *graph, u64 addr);

/* Add what follows from reading straight through a range. */
void sweep(struct graph *graph, u64 start, u64 end);

/* Add some MORE nodes that QUEUE's lead to, the nearest first. */
void explore(struct graph *graph, node_list *queue, size_t more);

/* Follow each call that is only a jump, for some MORE nodes.  That reads a page for each callee, so do it once. */
void look_into_callees(struct graph *graph, size_t more);

/* The call that returns to ADDR. */
u32 call_before(const struct graph *graph, u64 addr);

/* Where a call or a jump goes, as far as its last few instructions say; or 0. */
u64 target_of(struct graph *graph, u32 nr);

/* Does a return only jump, to an address that it has just pushed from elsewhere than the stack? */
bool is_disguised_jump(const struct graph *graph, u32 nr);

/* The register through which an instruction returns, or NO_REG. */
u8 return_register(const struct graph *graph, u32 nr);

/* The effect that sets REG, or NULL. */
static inline const struct effect *effect_on(const struct instruction *instruction, u32 reg)
{
	for_each_effect(effect, instruction)
		if (effect->reg == reg && effect->operation != OP_STORE && effect->operation != OP_COMPARE)
			return effect;
	return NULL;
}

static inline bool writes(const struct instruction *instruction, u32 reg)
{
	return instruction->clobbered >> reg & 1 || effect_on(instruction, reg);
}

/* Is the result, or the address, just a whole register plus the offset? */
static inline bool is_simple(const struct effect *effect)
{
	return effect->base != NO_REG && effect->index == NO_REG && effect->width == SFRAME_WORD_SIZE;
}

#endif
