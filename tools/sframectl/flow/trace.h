/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * Follow one function's control flow, until the state before each instruction holds on every path.
 *
 * Two kinds of edge may not exist: that after a call, which need not return, and
 * that to a case of a jump table.  They are followed as doubts.  Where the code
 * then contradicts itself, a doubt is blamed, and the trace begins again without it.
 */
#ifndef FLOW_TRACE_H
#define FLOW_TRACE_H

#include "flow/graph.h"

/*
 * TRACE is zero but for its survey, or has been used before.  Return true if that
 * shows the code to be entered in STATE.  With STOP_FOR_CALLEES, a trace that leaves
 * any in untried_callees has no other result.
 */
bool trace_code(struct trace *trace, u64 start, const struct state *state, enum standing standing,
		bool stop_for_callees);

/* After a trace that has succeeded.  For a call, the state is what will be left of it on return. */
void visit_instructions(struct trace *trace, instruction_visitor *visit, void *context);

void trace_free(struct trace *trace);

#endif
