// SPDX-License-Identifier: GPL-3.0-or-later
#include "flow/doubts.h"
#include "flow/exits.h"
#include "flow/rule.h"
#include "flow/targets.h"

void leave(struct trace *trace, u32 unchanged, struct summary callee)
{
	if (callee.may_return)
		trace->summary.preserved &= unchanged & callee.preserved;
	trace->summary.may_return |= callee.may_return;
	trace->summary.does_return |= callee.does_return;
}

void leave_unproved(struct trace *trace)
{
	leave(trace, UINT32_MAX, summary_by_abi(trace->machine));
}

/* Code that has not been seen to return vouches only for its own fragments, and for what a pointer leads to. */
static enum evidence evidence_of(const struct trace *trace, const struct claim *claim)
{
	if (claim && trace->survey->functions.items[claim->function].is_proved)
		return PROOF;
	return trace->standing == LIKELY_FRAGMENT || looks_like_start(trace->survey, trace->start) ? LOOKS_CALLED :
	       NO_EVIDENCE;
}

static void note_evidence(struct trace *trace, enum evidence evidence)
{
	trace->is_proved |= evidence == PROOF;
	trace->looks_called |= evidence == LOOKS_CALLED;
}

void leave_properly(struct trace *trace, const struct path *path, struct summary callee, enum evidence evidence)
{
	u32 unchanged = unchanged_registers(trace->machine, &path->state);
	u32 fp = 1U << trace->machine->abi->fp_reg;

	leave(trace, unchanged, callee);

	/* Another function's code can be as deep by chance, but then seldom finds the frame pointer too. */
	if (unchanged & fp || trace->standing != LIKELY_FRAGMENT)
		note_evidence(trace, evidence);
	if (unchanged & fp || !(trace->saved & fp || marks_at(trace->survey, trace->start) & MARK_EXPORTED))
		vindicate(trace, path, 0);
}

struct summary callee_at(struct trace *trace, u64 addr)
{
	if ((marks_at(trace->survey, addr) & (MARK_ENTRY | MARK_TRIED | MARK_CLAIMED)) == MARK_ENTRY)
		vector_push(&trace->untried_callees, addr);
	return summary_at(trace->survey, addr);
}

void enter_function(struct trace *trace, const struct path *path, u64 addr)
{
	if (path->state.phase == PHASE_OUTERMOST)
		return;
	if (is_like_entry(trace->machine, &path->state))
		leave_properly(trace, path, callee_at(trace, addr),
			       is_in_plt(trace->survey, addr) ? PROOF :
			       evidence_of(trace, claim_at(trace->survey, addr)));
	else if (trace->standing != KNOWN_START || is_in_plt(trace->survey, addr))
		blame_any(trace, path);
	else if (!blame_last_edge(trace, path) && !blame_call_at_depth(trace, path) && !blame_case(trace, path))
		leave_unproved(trace);
}

void join_claim(struct trace *trace, const struct path *path, const struct claim *claim)
{
	const struct traced_function *owner = &trace->survey->functions.items[claim->function];
	enum verdict verdict = judge_span(trace->machine, &path->state, owner->fp_is_scratch, &claim->span);
	struct summary summary = { .preserved = owner->summary.preserved, .may_return = true,
				   .does_return = owner->summary.does_return };

	if (verdict == RULE_FAILS) {
		blame_any(trace, path);
	} else if (verdict == RULE_HOLDS || !blame_last_edge(trace, path)) {
		leave(trace, unchanged_registers(trace->machine, &path->state) | preserved_by_abi(trace->machine),
		      summary);
		/* What follows a call that does not return can have the same frame by chance. */
		if (verdict == RULE_HOLDS && !path->follows_doubt) {
			note_evidence(trace, evidence_of(trace, claim));
			vindicate(trace, path, 0);
		}
	}
}

/* A compiler's branch to what cannot happen leads to whatever comes next, which can be a function. */
void branch_to_function(struct trace *trace, const struct path *path, u64 addr)
{
	if (is_like_entry(trace->machine, &path->state))
		leave_properly(trace, path, callee_at(trace, addr), NO_EVIDENCE);
	else
		leave_unproved(trace);
}

void take_return(struct trace *trace, const struct path *path, struct value target)
{
	struct value sp = stack_pointer(trace->machine, &path->state);

	if (path->state.phase != PHASE_OUTERMOST && is_near_cfa(sp) && !sp.offset && is_return_address(target))
		leave_properly(trace, path, (struct summary){ UINT32_MAX, true, true }, PROOF);
	else if (path->state.phase == PHASE_OUTERMOST || (is_near_cfa(sp) && sp.offset))
		blame_any(trace, path);
	else if (!blame_call_at_depth(trace, path) && !blame_case(trace, path))
		leave_unproved(trace);
}
