/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find the way back to the caller at each node of a graph. */
#ifndef LIVE_SOLVE_H
#define LIVE_SOLVE_H

#include "live/transfer.h"

/* What holds before a node. */
struct conclusion {
	struct way_back way;
	u64 witness;		/* The start of the block of bytes that has most to say about the size of the frame. */
	u32 weight;		/* How far the stack pointer is moved there. */
	u32 basis;		/* The node whose way this one's comes from. */
	u32 assumption;		/* The last node on that chain whose way is not proved; 0 if all are. */
	bool is_known, is_doubted;
};

/* A way that comes from knowing the runtime, and holds for all of RANGE. */
struct told_way {
	struct range range;
	struct way_back way;
	u64 witness;
};

typedef VECTOR(struct told_way) told_list;

/* Return a conclusion for each node, which is to be freed.  IS_LAST_RESORT if no more of the graph is to be had. */
struct conclusion *solve(const struct graph *graph, const told_list *told, bool is_last_resort);

static inline bool is_solved(const struct conclusion *conclusion)
{
	return conclusion->is_known && !conclusion->is_doubted;
}

#endif
