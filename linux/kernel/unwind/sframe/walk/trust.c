// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * When the frame that a step leads to is believed.
 *
 * A plain frame-pointer walk believes any word.  This one refuses what is most
 * likely a stray pointer, yet must keep each frame that the plain one gets
 * right, and runtimes make frames that no call has made.
 */
#include "walk.h"

/* A chain seldom goes on for longer through words that are no addresses of code. */
#define MAX_TRIMMED		4

enum trust {
	BY_RULE,
	BY_RULE_IN_DOUBT,
	BY_FRAME_POINTER_IN_DOUBT,
};

/*
 * After a guess, a word may as well be a pointer to a function.  So is the foot
 * of a coroutine's stack, which a process without tables keeps.
 */
static bool is_in_doubt(const struct sframe_walk *walk)
{
	return walk->nr_guesses && walk->has_tables;
}

/* Any loop goes down somewhere, so mark the first, second, fourth... such step, and repeat none. */
static bool may_go_down(struct sframe_steps *steps, u64 to)
{
	if (to == steps->switch_mark)
		return false;
	if (!(steps->nr_switches & (steps->nr_switches + 1)))
		steps->switch_mark = to;
	steps->nr_switches++;
	return true;
}

/* Frame pointers can link stacks, as those of Go and OCaml do. */
bool sframe_switch_stacks(struct sframe_walk *walk, struct sframe_frame *frame)
{
	if (!sframe_is_on_lower_stack(frame, frame->fp) || !may_go_down(&walk->steps, frame->fp))
		return false;
	frame->sp = frame->fp;
	return true;
}

static bool is_code(struct sframe_walk *walk, const struct sframe_frame *frame)
{
	/* No call precedes a trampoline, so one can begin its mapping. */
	return sframe_region_at(walk, sframe_lookup_pc(frame)) || sframe_region_at(walk, frame->pc);
}

/* Return false only if the bytes before @pc cannot be a call. */
static bool may_follow_call(struct sframe_walk *walk, u64 pc)
{
	u64 code;

	return !sframe_read(walk->memory, pc - sizeof(code), &code, sizeof(code)) ||
	       sframe_arch_ends_in_call(pc, code);
}

static bool surely_follows_call(struct sframe_walk *walk, u64 pc)
{
	return sframe_is_readable(walk, pc - 1) && may_follow_call(walk, pc);
}

/* Where a second guess would lead.  A stray pointer seldom leads anywhere twice. */
static bool peek(struct sframe_walk *walk, struct sframe_frame *next)
{
	struct sframe_rule rule;

	sframe_begin_guess(walk);
	*next = walk->frame;
	sframe_spend(walk->memory, SFRAME_COST_STEP);
	if (!sframe_arch_guess_rule(walk->memory, next, false, &rule) ||
	    sframe_step(sframe_abi(SFRAME_ARCH_ABI), walk->memory, &rule, next) != SFRAME_OK)
		return false;
	next->pc = sframe_arch_strip(next->pc);
	return true;
}

/* Code that a compiler has described is returned to only after a call. */
static bool is_described(struct sframe_walk *walk, u64 pc)
{
	struct sframe_rule rule;

	return sframe_look_up(walk, pc, &rule) == SFRAME_OK;
}

/* Is @pc what a runtime puts at the foot of a stack, as makecontext() and Go do? */
static bool may_be_foot(struct sframe_walk *walk, u64 pc)
{
	struct sframe_rule rule;

	return sframe_look_up(walk, pc - 1, &rule) == SFRAME_OUTERMOST ||
	       (!sframe_is_aligned(pc) && !is_described(walk, pc));
}

/* Preemption and deoptimization can make any address a return address. */
static bool next_frame_vouches(struct sframe_walk *walk)
{
	struct sframe_frame next;

	return peek(walk, &next) && is_code(walk, &next) &&
	       (surely_follows_call(walk, next.pc) || !is_described(walk, next.pc));
}

/* Some compilers make their code writable, and not executable, while they add to it. */
static bool is_code_being_written(struct sframe_walk *walk)
{
	struct sframe_frame next;

	return peek(walk, &next) && surely_follows_call(walk, walk->frame.pc) &&
	       surely_follows_call(walk, next.pc);
}

static bool is_credible(struct sframe_walk *walk, enum trust trust)
{
	const struct sframe_frame *frame = &walk->frame;

	if (!is_code(walk, frame))
		return !frame->interrupted && is_code_being_written(walk);
	if (trust == BY_RULE || frame->interrupted || !sframe_may_be_function(walk, frame->pc))
		return true;
	return may_follow_call(walk, frame->pc) || sframe_at_sigreturn(walk) ||
	       may_be_foot(walk, frame->pc) ||
	       (trust == BY_FRAME_POINTER_IN_DOUBT && next_frame_vouches(walk));
}

/* Is the frame that a rule has just led to believed? */
bool sframe_arrive(struct sframe_walk *walk)
{
	sframe_restore_return_address(walk, &walk->frame);
	return is_credible(walk, is_in_doubt(walk) ? BY_RULE_IN_DOUBT : BY_RULE);
}

/* Go on to the caller that @rule gives, if that is believed. */
enum sframe_status sframe_take_step(struct sframe_walk *walk, const struct sframe_rule *rule,
				    bool is_guess)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);
	const struct sframe_frame callee = walk->frame;
	enum sframe_status status;
	enum trust trust = BY_RULE;
	u64 sp;

	if (is_in_doubt(walk))
		trust = is_guess ? BY_FRAME_POINTER_IN_DOUBT : BY_RULE_IN_DOUBT;
	/* Stray pointers lead down far more often than stacks do. */
	if (rule->cfa.reg == abi->fp_reg && !rule->cfa.deref &&
	    sframe_switch_stacks(walk, &walk->frame))
		trust = BY_FRAME_POINTER_IN_DOUBT;

	sp = walk->frame.sp;
	sframe_spend(walk->memory, SFRAME_COST_STEP);
	status = sframe_step(abi, walk->memory, rule, &walk->frame);
	if (status == SFRAME_OK && walk->frame.sp < sp) {
		trust = BY_RULE_IN_DOUBT;
		status = may_go_down(&walk->steps, walk->frame.sp) ? SFRAME_OK : SFRAME_BAD_FRAME;
	}
	if (status == SFRAME_OK) {
		sframe_restore_return_address(walk, &walk->frame);
		if (is_credible(walk, trust))
			return SFRAME_OK;
		status = SFRAME_BAD_FRAME;
	}
	walk->frame = callee;
	return status;
}

/* Of @nr addresses that nobody has judged, return how many to keep. */
unsigned int sframe_trim_chain(struct sframe_walk *walk, const unsigned long *entries,
			       unsigned int nr)
{
	for (int left = MAX_TRIMMED; left && nr; left--, nr--)
		if (sframe_region_at(walk, entries[nr - 1]))
			break;
	return nr;
}
