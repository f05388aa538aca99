// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Guess a caller: by the frame pointer, or what the architecture has instead.
 *
 * A plain frame-pointer walk believes any word.  This one refuses what is most
 * likely a stray pointer, yet must keep each frame that the plain one gets
 * right, and runtimes make frames that no call has made.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "guess.h"

/* What lies closer below the stack pointer is a dead frame, and no other stack. */
#define MIN_STACK_DISTANCE	256

/* Enough to judge one guess when the budget is gone. */
#define LAST_GUESS_BUDGET	4096

/* A chain seldom goes on for longer through words that are no addresses of code. */
#define MAX_TRIMMED		4

static bool is_aligned(u64 pc)
{
	return !(pc % SFRAME_ARCH_FUNCTION_ALIGN);
}

static void begin_guess(struct sframe_walk *walk)
{
	walk->has_guessed = true;
	sframe_restore_patience(walk);
}

bool sframe_is_readable(struct sframe_walk *walk, u64 addr)
{
	u8 byte;

	return sframe_read(walk->memory, addr, &byte, sizeof(byte));
}

/*
 * Could a pointer to a function have this value?  Interpreters return to aligned
 * addresses in code that they generate, so there the answer tells nothing.
 */
static bool may_be_function(const struct sframe_walk *walk, u64 pc)
{
	if (sframe_in_last_range(walk, pc - 1))
		return true;
	return is_aligned(pc) && !(walk->code.is_generated && sframe_in_last_code(walk, pc - 1));
}

/* Reading code costs time, and a trampoline lies where a function could. */
bool sframe_at_sigreturn(struct sframe_walk *walk)
{
	const struct sframe_frame *frame = &walk->frame;

	return (!walk->nr_guesses || frame->interrupted || may_be_function(walk, frame->pc)) &&
	       sframe_arch_is_sigreturn(walk->memory, frame->pc, frame->interrupted);
}

static bool is_code(struct sframe_walk *walk, const struct sframe_frame *frame)
{
	unsigned long pc = sframe_lookup_pc(frame);

	/* No call precedes a trampoline, so one can begin its mapping. */
	return sframe_enter_range(walk, pc) || sframe_enter_code(walk, pc) ||
	       sframe_enter_code(walk, frame->pc);
}

static bool surely_follows_call(struct sframe_walk *walk, u64 pc)
{
	return sframe_is_readable(walk, pc - 1) && sframe_arch_may_follow_call(walk->memory, pc);
}

/* Where a second guess would lead.  A stray pointer seldom leads anywhere twice. */
static bool peek(struct sframe_walk *walk, struct sframe_frame *next)
{
	struct sframe_rule rule;

	begin_guess(walk);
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
	       (!is_aligned(pc) && !is_described(walk, pc));
}

/* Preemption and deoptimization can make any address a return address. */
static bool next_frame_vouches(struct sframe_walk *walk)
{
	struct sframe_frame next;

	return peek(walk, &next) && is_code(walk, &next) &&
	       (surely_follows_call(walk, next.pc) || !is_described(walk, next.pc)) &&
	       is_code(walk, &walk->frame);
}

/* Some compilers make their code writable, and not executable, while they add to it. */
static bool is_code_being_written(struct sframe_walk *walk)
{
	struct sframe_frame next;

	return peek(walk, &next) && surely_follows_call(walk, walk->frame.pc) &&
	       surely_follows_call(walk, next.pc);
}

enum trust {
	BY_RULE,
	BY_RULE_IN_DOUBT,
	BY_FRAME_POINTER_IN_DOUBT,
};

static bool is_credible(struct sframe_walk *walk, enum trust trust)
{
	const struct sframe_frame *frame = &walk->frame;

	if (!is_code(walk, frame))
		return !frame->interrupted && is_code_being_written(walk);
	if (trust == BY_RULE || frame->interrupted || !may_be_function(walk, frame->pc))
		return true;
	return sframe_arch_may_follow_call(walk->memory, frame->pc) || sframe_at_sigreturn(walk) ||
	       may_be_foot(walk, frame->pc) ||
	       (trust == BY_FRAME_POINTER_IN_DOUBT && next_frame_vouches(walk));
}

static void restore_return_address(const struct sframe_walk *walk, struct sframe_frame *frame)
{
	frame->pc = sframe_arch_strip(frame->pc);
	if (walk->probed)
		frame->pc = sframe_unprobed_pc(frame->pc, frame->sp);
}

/* Is the frame that a rule has just led to believed?  If so, the walk has entered its code. */
bool sframe_arrive(struct sframe_walk *walk)
{
	restore_return_address(walk, &walk->frame);
	return is_credible(walk, sframe_is_in_doubt(walk) ? BY_RULE_IN_DOUBT : BY_RULE);
}

/*
 * Frame pointers can link stacks, as those of Go and OCaml do.  Any loop goes down
 * somewhere, so mark the first, second, fourth... such step, and never repeat that.
 */
static bool switch_stacks(struct sframe_walk *walk, struct sframe_frame *frame)
{
	if (frame->fp < MIN_STACK_DISTANCE || frame->fp >= frame->sp ||
	    frame->sp - frame->fp < MIN_STACK_DISTANCE || frame->fp == walk->switch_mark)
		return false;

	if (!(walk->nr_switches & (walk->nr_switches + 1)))
		walk->switch_mark = frame->fp;
	walk->nr_switches++;
	frame->sp = frame->fp;
	return true;
}

static enum sframe_status take_step(struct sframe_walk *walk, const struct sframe_rule *rule,
				    bool is_guess)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);
	const struct sframe_frame callee = walk->frame;
	enum sframe_status status;
	enum trust trust = BY_RULE;

	if (sframe_is_in_doubt(walk))
		trust = is_guess ? BY_FRAME_POINTER_IN_DOUBT : BY_RULE_IN_DOUBT;
	/* Stray pointers lead down far more often than stacks do. */
	if (rule->cfa.reg == abi->fp_reg && !rule->cfa.deref && switch_stacks(walk, &walk->frame))
		trust = BY_FRAME_POINTER_IN_DOUBT;

	sframe_spend(walk->memory, SFRAME_COST_STEP);
	status = sframe_step(abi, walk->memory, rule, &walk->frame);
	if (status == SFRAME_OK) {
		restore_return_address(walk, &walk->frame);
		if (is_credible(walk, trust))
			return SFRAME_OK;
		status = SFRAME_BAD_FRAME;
	}
	walk->frame = callee;
	return status;
}

/* Go on to the caller that @rule gives, if that is believed. */
enum sframe_status sframe_follow_rule(struct sframe_walk *walk, const struct sframe_rule *rule)
{
	return take_step(walk, rule, false);
}

static bool guess_rule(struct sframe_walk *walk, struct sframe_rule *rule)
{
	if (!walk->at_function_start)
		return sframe_arch_guess_rule(walk->memory, &walk->frame, walk->probed, rule);
	*rule = sframe_pushed_rule(sframe_abi(SFRAME_ARCH_ABI)->sp_reg, SFRAME_WORD_SIZE);
	return true;
}

static void forget_what_guesses_lose(struct sframe_frame *frame)
{
	frame->sp_is_bound = SFRAME_ARCH_GUESS_LOSES_SP;
	if (SFRAME_ARCH_GUESS_LOSES_FP)
		frame->fp = 0;
}

/* The same without a rule. */
bool sframe_follow_guess(struct sframe_walk *walk)
{
	struct sframe_rule rule;

	begin_guess(walk);
	walk->nr_guesses++;
	if (guess_rule(walk, &rule) && take_step(walk, &rule, true) == SFRAME_OK) {
		forget_what_guesses_lose(&walk->frame);
		return true;
	}
	walk->nr_guesses--;
	return false;
}

/* A return address in the last bare mapping, of which may_be_function() is false. */
static __always_inline bool is_plain_return(const struct sframe_walk *walk, u64 pc)
{
	return sframe_in_last_code(walk, pc - 1) && (!is_aligned(pc) || walk->code.is_generated);
}

/* Record frames for as long as the full step would only guess, and believe it. */
unsigned int sframe_follow_bare_code(struct sframe_walk *walk, unsigned long *entries,
				     unsigned int room)
{
	struct sframe_frame frame = { walk->frame.pc, walk->frame.sp, walk->frame.fp };
	struct sframe_window window;
	unsigned int nr = 0;

	if (!walk->code_is_bare || !walk->nr_guesses || walk->frame.interrupted ||
	    !is_plain_return(walk, frame.pc) || !sframe_open_window(&window, walk->memory))
		return 0;
	while (nr < room && !sframe_is_first_frame(walk, &frame)) {
		struct sframe_frame caller = frame;

		if (!sframe_arch_follow_guess(&window, &caller))
			break;
		caller.pc = sframe_arch_strip(caller.pc);
		if (!is_plain_return(walk, caller.pc))
			break;
		entries[nr++] = frame.pc;
		frame = caller;
	}
	sframe_close_window();

	if (nr) {
		walk->frame = frame;
		forget_what_guesses_lose(&walk->frame);
		walk->nr_guesses += nr;
	}
	return nr;
}

static unsigned int follow_unchecked(struct sframe_walk *walk, unsigned long *entries,
				     unsigned int room)
{
	struct sframe_frame frame = walk->frame;
	struct sframe_window window;
	unsigned int nr = 0;
	bool stepped;

	while (nr < room && !sframe_is_first_frame(walk, &frame)) {
		switch_stacks(walk, &frame);
		if (!sframe_open_window(&window, walk->memory))
			break;
		stepped = sframe_arch_follow_guess(&window, &frame);
		sframe_close_window();
		if (!stepped)
			break;
		restore_return_address(walk, &frame);
		entries[nr++] = frame.pc;
	}
	return nr;
}

/*
 * With no budget left, record the callers that a plain frame-pointer walk would,
 * at little more than its cost.  Only where a chain begins and ends is it judged.
 */
unsigned int sframe_guess_the_rest(struct sframe_walk *walk, unsigned long *entries,
				   unsigned int room)
{
	struct sframe_code code;
	unsigned int nr;

	walk->memory->budget = LAST_GUESS_BUDGET;
	if (!room || !sframe_follow_guess(walk))
		return 0;
	entries[0] = walk->frame.pc;

	nr = follow_unchecked(walk, entries + 1, room - 1);
	for (int left = MAX_TRIMMED; left && nr && !sframe_find_code(entries[nr], &code); left--)
		nr--;
	walk->nr_guesses += nr;
	return 1 + nr;
}
