/* SPDX-License-Identifier: GPL-3.0-or-later */
/* All that "sframectl status" has found out about a process. */
#ifndef COMMANDS_FINDINGS_H
#define COMMANDS_FINDINGS_H

#include <linux/stacktrace_end.h>

#include "commands/diagnose.h"

/* Beside the kernel's reasons: the walk has reached a frame that claims to be the outermost, and is no start. */
#define END_STACK_SWITCH (STACKTRACE_END_DEPTH_LIMIT + 1)
#define NR_ENDS (END_STACK_SWITCH + 1)

/* The stacks that one mapping has cut for one reason. */
struct cut {
	size_t count;
	size_t most_at_one_place;
	uint64_t place;
	char *function;		/* Of that place, if it has a name. */
};

struct finding {
	const struct mapping *mapping;	/* NULL for code that is no longer mapped. */
	struct mapping_diagnosis diagnosis;
	struct cut cuts[NR_ENDS];
};

struct stack_totals {
	size_t sampled, complete, guessed, limited;
	size_t over_max_stack;	/* Of those that reach their start. */
	uint32_t greatest_depth;
};

struct findings {
	const struct process *process;
	struct diagnosis of_process, of_depth;
	VECTOR(struct finding) of_mappings;	/* In order of address. */
	struct finding of_other_code;

	bool was_sampled;
	struct problem not_sampled;	/* Empty if that was not tried. */
	struct stack_totals totals;
};

static inline size_t count_cuts(const struct finding *finding)
{
	size_t count = 0;

	for (size_t end = 0; end < NR_ENDS; end++)
		count += end == STACKTRACE_END_DEPTH_LIMIT ? 0 : finding->cuts[end].count;
	return count;
}

/* A few stacks are cut in any program, as where it switches stacks. */
static inline bool are_many(size_t count, const struct stack_totals *totals)
{
	return count > totals->sampled / 100;
}

#endif
