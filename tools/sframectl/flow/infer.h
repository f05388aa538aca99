/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Rules from instructions: find the functions in code that nothing describes, and trace them. */
#ifndef FLOW_INFER_H
#define FLOW_INFER_H

#include "flow/rule.h"
#include "flow/survey.h"

/* End it whether or not this succeeds.  Without an instruction set it has no decoder, and serves no task. */
bool workshop_begin(struct workshop *workshop, const struct object *object);

/* The same for generated code, which has one segment, and no sections or dynamic links. */
bool workshop_begin_excerpt(struct workshop *workshop, const struct object *object);
void workshop_end(struct workshop *workshop);

/* One instruction that has been given SPAN. */
struct finding {
	const struct span *span;
	const struct instruction *instruction;
	const struct state *state;
	bool fp_is_scratch, is_proved;
	bool is_as_before;	/* Nothing that bears on a rule has changed since the last finding. */
};

struct task {
	/* Sorted, and apart. */
	const struct range *open;
	size_t nr_open;

	/* Where functions are known to begin, sorted.  They need not be open. */
	const u64 *starts;
	size_t nr_starts;

	/* Gets the functions in order of address.  Some of their spans can be without a rule. */
	void (*take_function)(const struct function *function, void *context);

	/* Optional. */
	void (*observe)(const struct finding *finding, void *context);
	void *context;
};

/* These give up when the budget is gone, which is no failure.  The workshop says if memory was lacking. */
void infer_rules(struct workshop *workshop, const struct task *task);

/*
 * These two only observe TASK's one range, and return whether there is anything to observe.  Without an
 * observer, they just find that out.  The first is for a function that fills the range, and changes its frame.
 */
bool trace_one_function(struct workshop *workshop, const struct task *task);

/* For the functions within a range that calls some part of itself. */
bool trace_inner_functions(struct workshop *workshop, const struct task *task);

#endif
