/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The ways in which a path leaves the code being traced, and what each shows about that code. */
#ifndef FLOW_EXITS_H
#define FLOW_EXITS_H

#include "flow/graph.h"

enum evidence { NO_EVIDENCE, LOOKS_CALLED, PROOF };

/* The function returns when other code does, which CALLEE sums up.  It leaves the registers UNCHANGED. */
void leave(struct trace *trace, u32 unchanged, struct summary callee);

/* The same, where PATH has the stack as it was at first. */
void leave_properly(struct trace *trace, const struct path *path, struct summary callee, enum evidence evidence);

/* A path goes where it cannot be followed. */
void leave_unproved(struct trace *trace);

/* What is known of the function at ADDR.  If that has yet to be traced, the trace takes note of it. */
struct summary callee_at(struct trace *trace, u64 addr);

/* PATH jumps or falls into another function, or a conditional branch takes it there. */
void enter_function(struct trace *trace, const struct path *path, u64 addr);
void branch_to_function(struct trace *trace, const struct path *path, u64 addr);

/* PATH comes to code that already has its rule. */
void join_claim(struct trace *trace, const struct path *path, const struct claim *claim);

void take_return(struct trace *trace, const struct path *path, struct value target);

#endif
