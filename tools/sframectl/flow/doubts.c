// SPDX-License-Identifier: GPL-3.0-or-later
#include "flow/doubts.h"
#include "flow/rule.h"

/* The doubts on a path, the last first. */
#define for_each_doubt(doubt, trace, path)								\
	for (struct doubt *doubt = (trace)->doubts.items + (path)->doubt;				\
	     doubt != (trace)->doubts.items && --(trace)->survey->workshop->budget > 0;			\
	     doubt = (trace)->doubts.items + doubt->earlier)

static u32 add_doubt(struct trace *trace, const struct path *path, u32 node, bool is_case, bool is_suspicious)
{
	vector_push(&trace->doubts, (struct doubt){
		.node = node, .earlier = path->doubt, .nr_blocks = trace->blocks.count, .is_case = is_case,
		.is_suspicious = is_suspicious, .sp = stack_pointer(trace->machine, &path->state),
	});
	trace->has_failed |= trace->doubts.failed;
	return trace->doubts.count - 1;
}

void doubt_return(struct trace *trace, struct path *path, u32 node, bool is_suspicious)
{
	u32 *doubt = &trace->nodes.items[node].doubt;

	if (!*doubt)
		*doubt = add_doubt(trace, path, node, false, is_suspicious);
	trace->doubts.items[*doubt].sp = stack_pointer(trace->machine, &path->state);
	path->doubt = *doubt;
	path->follows_doubt = true;
}

void doubt_case(struct trace *trace, struct path *path, u32 node, bool is_suspicious)
{
	u32 *doubt = &trace->nodes.items[node].case_doubt;

	if (!*doubt)
		*doubt = add_doubt(trace, path, node, true, is_suspicious);
	path->doubt = *doubt;
	path->follows_doubt = true;
}

/* A block that came after a doubt may be there only because of it. */
void vindicate(struct trace *trace, const struct path *path, u32 block)
{
	for_each_doubt(doubt, trace, path) {
		if (doubt->is_vindicated || block >= doubt->nr_blocks)
			break;
		doubt->is_vindicated = true;
	}
}

static void give_up(struct trace *trace, const struct doubt *doubt)
{
	struct node *node = &trace->nodes.items[doubt->node];

	*(doubt->is_case ? &node->is_no_case : &node->never_returns) = true;
}

static void restart_without(struct trace *trace, const struct doubt *doubt)
{
	give_up(trace, doubt);
	trace->must_restart = true;
}

bool blame_last_edge(struct trace *trace, const struct path *path)
{
	if (path->follows_doubt)
		restart_without(trace, &trace->doubts.items[path->doubt]);
	return path->follows_doubt;
}

/* Is PATH there only because of an edge that has been given up? */
static bool is_explained(struct trace *trace, const struct path *path)
{
	for_each_doubt(doubt, trace, path) {
		const struct node *node = &trace->nodes.items[doubt->node];

		if (doubt->is_case ? node->is_no_case : node->never_returns)
			return true;
	}
	return false;
}

bool blame_call_at_depth(struct trace *trace, const struct path *path)
{
	if (trace->must_restart && is_explained(trace, path))
		return true;
	for_each_doubt(doubt, trace, path) {
		if (!doubt->is_case && same_value(doubt->sp, stack_pointer(trace->machine, &path->state))) {
			restart_without(trace, doubt);
			return true;
		}
	}
	return false;
}

bool blame_aligned_call(struct trace *trace, const struct path *path)
{
	for_each_doubt(doubt, trace, path) {
		if (doubt->is_case || !is_aligned(doubt->sp))
			break;
		if (!trace->nodes.items[doubt->node].callee.does_return) {
			restart_without(trace, doubt);
			return true;
		}
	}
	return false;
}

bool blame_case(struct trace *trace, const struct path *path)
{
	for_each_doubt(doubt, trace, path) {
		if (doubt->is_case) {
			restart_without(trace, doubt);
			return true;
		}
	}
	return false;
}

/* A guess as to where code begins is more doubtful than any call. */
void blame_any(struct trace *trace, const struct path *path)
{
	if (blame_last_edge(trace, path) || blame_call_at_depth(trace, path))
		return;
	for_each_doubt(doubt, trace, path) {
		if (doubt->is_case || (trace->standing == KNOWN_START && doubt->is_suspicious &&
				       !trace->nodes.items[doubt->node].callee.does_return)) {
			restart_without(trace, doubt);
			return;
		}
	}
	if (trace->standing == KNOWN_START && path->doubt)
		trace->last_resort = path->doubt;
	else
		trace->has_failed = true;
}

bool are_in_conflict(const struct machine *machine, const struct state *a, const struct state *b)
{
	struct value sp = stack_pointer(machine, a), other_sp = stack_pointer(machine, b);
	bool has_fp = has_frame_pointer(machine, a);

	if (a->phase != b->phase)
		return true;
	if (same_value(sp, other_sp))
		return false;
	if (has_fp && has_frame_pointer(machine, b))
		return !same_value(a->regs[machine->abi->fp_reg], b->regs[machine->abi->fp_reg]);
	return has_fp || has_frame_pointer(machine, b) || is_near_cfa(sp) || is_near_cfa(other_sp);
}

/* After a call that does not return there can be a part of any function, and nothing need contradict that. */
static bool is_borne_out(const struct trace *trace, const struct doubt *doubt)
{
	const struct node *call = &trace->nodes.items[doubt->node];
	u64 next = skip_padding(trace->survey, call->addr + call->instruction.size);
	u32 node = find_node(trace, next);

	return doubt->is_vindicated || (!doubt->is_case && node && trace->nodes.items[node].is_jumped_to);
}

void settle_doubts(struct trace *trace)
{
	if (trace->must_restart)
		return;
	for (size_t i = 1; i < trace->doubts.count; i++)
		if (trace->doubts.items[i].is_suspicious && !is_borne_out(trace, &trace->doubts.items[i]))
			restart_without(trace, &trace->doubts.items[i]);
	if (!trace->must_restart && trace->last_resort)
		restart_without(trace, &trace->doubts.items[trace->last_resort]);
}
