// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: walks NAME LIBRARY table|pointers|cold|uncopied [STORED-TABLE]
 * In the guest: what the kernel takes for a sample of the chain in LIBRARY.
 * With "cold", none of the chain's rules is cached.  With "uncopied", the kernel
 * cannot copy the table either.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chain.h"
#include "check.h"
#include "generated.h"
#include "measure.h"
#include "registry.h"
#include "stack.h"
#include "stored.h"

static const char *table_file;
static struct registration range;
static struct walk_source source;
static bool by_table, cold;
static long cost;

static void store_anew(void)
{
	const struct generated code = { (void *)range.text_start, (void *)(range.table_start + range.bias) };
	int root = open("/", O_PATH);

	require(!unregister_stored(code.text));
	require(!register_stored(&code, root, table_file, 0, range.text_end - range.text_start) && !close(root));
}

static void register_anew(void)
{
	if (range.table_start == STACKTRACE_HELD_TABLE) {
		store_anew();
		return;
	}
	require(!unregister((void *)range.table_start));
	require(!register_unread((void *)range.table_start, range.table_end - range.table_start,
				 (void *)range.text_start, range.text_end - range.text_start));
}

/* The next walk has a changed file copied anew, but a process asks only ten times a second. */
static void empty_cache(void)
{
	require(!utimensat(AT_FDCWD, table_file, NULL, 0));
	usleep(120000);
	register_anew();
	getppid();
	require(take_walk(&source, &kernel_walk));
	usleep(20000);
}

/* A file that could be written through a mapping is never copied. */
static void prevent_copying(void)
{
	require(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open(table_file, O_RDWR), 0) != MAP_FAILED);
}

static int64_t sample(void)
{
	int64_t began, ended;

	if (cold)
		empty_cache();
	began = now();
	getppid();
	ended = now();
	require(take_walk(&source, &kernel_walk));
	require(stack_is_right(kernel_walk.frames, kernel_walk.depth, by_table));
	return ended - began;
}

static void measure(void)
{
	/* The first walks ask for the cache and the tables. */
	for (int i = 0; i < 3; i++) {
		sample();
		usleep(50000);
	}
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
	require(!cold || kernel_walk.cached <= kernel_walk.depth - DEEP);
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
	bool uncopied;

	require(argc == 4 || argc == 5);
	table_file = argv[argc == 5 ? 4 : 2];
	run_chain = load_chain(argv[2]);
	by_table = strcmp(argv[3], "pointers");
	uncopied = !strcmp(argv[3], "uncopied");
	cold = uncopied || !strcmp(argv[3], "cold");

	/* Otherwise a worker makes the copy in mid-walk, and the rest of that walk fills the cache. */
	require(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	if (uncopied)
		prevent_copying();
	for (int tries = 0; by_table && !find_registered(run_chain, &range); tries++)
		require(tries < 1000 && !usleep(10000));

	report(argv[1], run_chain, true);
	report(argv[1], run_chain, false);
	if (by_table)
		run_chain(DEEP, check_path);
	return 0;
}
