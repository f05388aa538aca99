/* SPDX-License-Identifier: GPL-3.0-or-later */
/* From the way back to the caller on one side of an instruction, to that on its other side. */
#ifndef LIVE_TRANSFER_H
#define LIVE_TRANSFER_H

#include "live/graph.h"

/* What register REG has plus OFFSET, or the word there.  A frame pointer that no caller gets back has NO_REG. */
struct place {
	u8 reg;
	bool deref;
	s32 offset;
};

static inline struct place in_register(u8 reg)
{
	return (struct place){ .reg = reg };
}

/* Where the caller's stack pointer, program counter and frame pointer are. */
struct way_back {
	struct place sp, pc, fp;
};

struct way_back way_at_entry(const struct machine *machine);
struct sframe_rule rule_of_way(const struct machine *machine, const struct way_back *way);

/* Is it as at the start of a function, but for the frame pointer? */
bool is_way_at_entry(const struct machine *machine, const struct way_back *way);

/* Two that go by different registers can both be right. */
bool contradict(const struct way_back *a, const struct way_back *b);

/* These change WAY to what holds before node NR, and after it.  They return false if nothing is known there. */
bool pull_back(const struct graph *graph, u32 nr, struct way_back *way);
bool push_on(const struct graph *graph, u32 nr, struct way_back *way);

/* Does the ABI leave no other way to get to node NR than a call? */
bool is_prologue(const struct graph *graph, u32 nr);

#endif
