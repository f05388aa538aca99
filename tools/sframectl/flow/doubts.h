/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which of a trace's edges are believed. */
#ifndef FLOW_DOUBTS_H
#define FLOW_DOUBTS_H

#include "flow/graph.h"

/* PATH goes on over the edge after the call NODE, or into the case NODE. */
void doubt_return(struct trace *trace, struct path *path, u32 node, bool is_suspicious);
void doubt_case(struct trace *trace, struct path *path, u32 node, bool is_suspicious);

/* PATH has come to a good end: at BLOCK, or if that is 0, beyond the function. */
void vindicate(struct trace *trace, const struct path *path, u32 block);

/* If only padding lies between PATH's last doubt and here, give that edge up. */
bool blame_last_edge(struct trace *trace, const struct path *path);

/*
 * If a call on PATH was made with the stack pointer that PATH has, give its edge up:
 * what came after it was a whole function, or no part of this frame.
 */
bool blame_call_at_depth(struct trace *trace, const struct path *path);

/*
 * PATH calls unknown code with a misaligned stack.  If an earlier call was aligned, and is not known
 * to return, give its edge up: the next function has been fallen into, without a return address.
 */
bool blame_aligned_call(struct trace *trace, const struct path *path);

/* If PATH has come through a jump table, give the last such case up. */
bool blame_case(struct trace *trace, const struct path *path);

/* PATH is impossible.  If no doubt can explain that, the trace fails. */
void blame_any(struct trace *trace, const struct path *path);

/* Would the two paths into one block have different rules? */
bool are_in_conflict(const struct machine *machine, const struct state *a, const struct state *b);

/* At the end of a pass. */
void settle_doubts(struct trace *trace);

#endif
