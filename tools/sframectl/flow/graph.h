/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The graph of one function's control flow, and what a trace has found out about it so far. */
#ifndef FLOW_GRAPH_H
#define FLOW_GRAPH_H

#include "flow/survey.h"

/* A function with more gets no rules. */
#define MAX_BLOCKS 65536

#define MAX_BODY_STATES 3

enum standing {
	KNOWN_START,		/* Something says that it is entered in this state. */
	LIKELY_START,		/* Perhaps a function begins here. */
	LIKELY_FRAGMENT,	/* Perhaps it is a part of a function that no known edge leads to. */
};

/* These refer to each other by index.  The first of each kind is a dummy, so that 0 means none. */
struct node {
	struct instruction instruction;
	u64 addr;
	u32 block;		/* That it begins. */
	u32 walked_by;		/* The block that went through it last. */
	u32 doubt;		/* That it returns, if it is a call. */
	u32 case_doubt;		/* That a jump table leads to it. */
	bool is_jumped_to;

	/* These outlast a pass. */
	bool never_returns, is_no_case, has_callee;
	struct summary callee;
	struct value table;
};

struct doubt {
	u32 node;		/* A call, or a case. */
	u32 earlier;		/* The doubt before it on its path. */
	u32 nr_blocks;		/* When it arose. */
	bool is_case;
	bool is_suspicious;	/* Its end may well be reached only in another way, so it has to be borne out. */
	bool is_vindicated;	/* A path through it has come to a good end. */
	struct value sp;
};

/* One way into some code. */
struct path {
	struct state state;
	u32 doubt;		/* The last on the way. */
	bool follows_doubt;	/* Only padding has come since. */
	bool has_had_frame;
};

struct block {
	struct path first_path;	/* But with the state of all paths. */
	u32 node;
	bool is_queued, is_deferred;
};

/* STATE is_described if its rule is that of the last call. */
typedef void instruction_visitor(u64 addr, const struct instruction *instruction, const struct state *state,
				 void *context);

struct trace {
	struct survey *survey;
	const struct machine *machine;
	u64 start;
	u64 end;		/* Of the code from START on in which no other function is known; 0 until it is needed. */
	enum standing standing;

	VECTOR(struct node) nodes;
	VECTOR(struct block) blocks;
	VECTOR(struct doubt) doubts;
	VECTOR(u64) queue;	/* A heap of blocks to walk. */
	bool must_restart, has_failed;
	u32 last_resort;	/* A doubt to blame if no other is. */
	u32 saved;		/* What a function saves it restores, even where that cannot be followed. */

	/* Code that never returns, such as Haskell's, would otherwise be gone through from each of its labels. */
	bool shuns_futile_code, has_shunned;

	/* The results. */
	struct summary summary;
	bool is_proved;		/* Some path returns just as it should, itself or through other code that does. */
	bool looks_called;	/* It makes a call, or a tail call, as a function that has been called does. */
	bool defies_abi;	/* It takes a callee-saved register as its own. */
	bool uses_key_b;
	VECTOR(u64) untried_callees;

	/* What other parts of the function may begin with: the states at indirect jumps, and then at calls. */
	struct state body_states[MAX_BODY_STATES];
	unsigned int nr_body_states;

	instruction_visitor *visit;
	void *context;
};

/* A number that an earlier trace left behind leads to no node for that address. */
static inline u32 find_node(const struct trace *trace, u64 addr)
{
	u32 node = marks_at(trace->survey, addr) & MARK_NUMBERED ? *number_at(trace->survey, addr) : 0;

	return node < trace->nodes.count && trace->nodes.items[node].addr == addr ? node : 0;
}

#endif
