// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Guess a caller: by the frame pointer, or what the architecture has instead.
 * trust.c says which guesses are believed.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "guess.h"
#include "special.h"
#include "trust.h"

/* Enough to judge one guess when the budget is gone. */
#define LAST_GUESS_BUDGET	4096

static bool guess_rule(struct sframe_walk *walk, struct sframe_rule *rule)
{
	if (!walk->at_function_start || walk->nr)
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

/* Go on to the caller that a guess gives, if that is believed. */
bool sframe_follow_guess(struct sframe_walk *walk)
{
	struct sframe_rule rule;

	sframe_begin_guess(walk);
	walk->nr_guesses++;
	if (guess_rule(walk, &rule) && sframe_take_step(walk, &rule, true) == SFRAME_OK) {
		forget_what_guesses_lose(&walk->frame);
		return true;
	}
	walk->nr_guesses--;
	return false;
}

static unsigned int follow_unchecked(struct sframe_walk *walk, unsigned long *entries,
				     unsigned int room)
{
	struct sframe_frame frame = walk->frame;
	struct sframe_window window;
	unsigned int nr = 0;
	bool stepped;

	while (nr < room && !sframe_is_first_frame(walk, &frame)) {
		sframe_switch_stacks(walk, &frame);
		if (!sframe_open_window(&window, walk->memory))
			break;
		stepped = sframe_arch_follow_guess(&window, &frame);
		sframe_close_window();
		if (!stepped)
			break;
		sframe_restore_return_address(walk, &frame);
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
	unsigned int nr;

	walk->memory->budget = LAST_GUESS_BUDGET;
	if (!room || !sframe_follow_guess(walk))
		return 0;
	entries[0] = walk->frame.pc;

	nr = sframe_trim_chain(entries + 1, follow_unchecked(walk, entries + 1, room - 1));
	walk->nr_guesses += nr;
	return 1 + nr;
}
