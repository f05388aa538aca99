// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: native LIBRARY
 * The kernel's walker, compiled for user space, beside libunwind on the chain in LIBRARY.
 */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdio.h>

#include "chain.h"
#include "check.h"
#include "measure.h"
#include "self.h"

#define REPEATS 2000

static struct sframe_arch_regs regs;
static uint64_t frames[2 * DEEP];
static double our_cost, libunwind_cost;

static size_t walk_with_sframe(void)
{
	struct sframe_walk walk;

	return walk_self(&regs, frames, ARRAY_SIZE(frames), &walk);
}

static size_t walk_with_libunwind(void)
{
	return unw_backtrace((void **)frames, ARRAY_SIZE(frames));
}

static int64_t time_walks(size_t (*walk)(void), size_t *depth)
{
	int64_t began = now(), ended;

	for (int i = 0; i < REPEATS; i++)
		*depth = walk();
	ended = now();
	require(stack_is_right(frames, *depth, true));
	return ended - began;
}

/* By turns, so that both meet the same disturbances. */
static void measure(void)
{
	int64_t ours[RUNS], theirs[RUNS];
	size_t our_depth, their_depth;
	ucontext_t context;

	require(!getcontext(&context));
	regs = regs_of(&context);

	for (int i = 0; i < RUNS; i++) {
		ours[i] = time_walks(walk_with_sframe, &our_depth);
		theirs[i] = time_walks(walk_with_libunwind, &their_depth);
	}
	our_cost = (double)median(ours) / REPEATS / our_depth;
	libunwind_cost = (double)median(theirs) / REPEATS / their_depth;
}

int main(int argc, char **argv)
{
	chain_function *run_chain;

	require(argc == 2);
	run_chain = load_chain(argv[1]);
	find_tables();
	run_chain(DEEP, measure);
	printf("sframe %.2f\nlibunwind %.2f\n", our_cost, libunwind_cost);
	return 0;
}
