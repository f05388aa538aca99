// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: walks NAME LIBRARY table|pointers|cold
 * In the guest: what the kernel takes for a sample of the chain in LIBRARY.
 * "cold" registers its table anew before each, which empties the rule cache.
 */
#include <stdio.h>
#include <string.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "chain.h"
#include "check.h"
#include "generated.h"
#include "measure.h"
#include "registry.h"
#include "stack.h"

static struct registration range;
static struct walk_source source;
static bool by_table, cold;
static long cost;

static void register_anew(void)
{
	require(!unregister((void *)range.table_start));
	require(!register_unread((void *)range.table_start, range.table_end - range.table_start,
				 (void *)range.text_start, range.text_end - range.text_start));
}

static int64_t sample(void)
{
	int64_t began, ended;

	if (cold)
		register_anew();
	began = now();
	getppid();
	ended = now();
	require(take_walk(&source, &kernel_walk));
	require(stack_is_right(kernel_walk.frames, kernel_walk.depth, by_table));
	return ended - began;
}

static void measure(void)
{
	/* The first walk asks for the cache. */
	sample();
	usleep(50000);
	cost = median_of(sample);
}

/* With the tracepoint, which would add to the cost. */
static void check_path(void)
{
	source = open_walks(0, GETPPID);
	sample();
	sample();
	close_walks(&source);
	require(walk_ended("outermost") && !kernel_walk.guesses);
	require(!cold || !kernel_walk.cached);
}

static void report(const char *name, chain_function *run_chain, bool deferred)
{
	const char *kind = deferred ? "deferred" : "at-once";
	long shallow;

	source = open_bare_walks(0, GETPPID, deferred);
	run_chain(SHALLOW, measure);
	shallow = cost;
	run_chain(DEEP, measure);
	close_walks(&source);
	printf("%s-%s-frame %.1f\n", name, kind, (double)(cost - shallow) / (DEEP - SHALLOW));
	printf("%s-%s-sample %ld\n", name, kind, shallow);
}

int main(int argc, char **argv)
{
	chain_function *run_chain;

	require(argc == 4);
	run_chain = load_chain(argv[2]);
	by_table = strcmp(argv[3], "pointers");
	cold = !strcmp(argv[3], "cold");
	require(!by_table || (find_registered(run_chain, &range) && registry_matches_maps()));

	report(argv[1], run_chain, true);
	report(argv[1], run_chain, false);
	if (by_table)
		run_chain(DEEP, check_path);
	return 0;
}
