// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: chaos SEED SECONDS.  Walk through a table while other threads rewrite,
 * protect and unmap it, walk random stacks and a file that is being truncated,
 * lay a stored table over it, and make the call with random arguments.  Each walk
 * is made at once and deferred.  It runs for longer if the walks have not yet met
 * the table both whole and spoiled, which is up to the scheduler.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "generated.h"
#include "handover.h"
#include "random.h"
#include "registry.h"
#include "stack.h"

#define NR_WORDS (PAGE / sizeof(long))
#define MAX_EXTRA_SECONDS 60

static struct generated code, scratch;
static uint8_t good_table[PAGE];
static atomic_bool stop;
static atomic_long nr_operations, nr_complete, nr_cut;
static long seed;

static __thread struct walk_source walks;

static bool walk_was_complete(void)
{
	struct walk walk;

	require(take_walk(&walks, &walk));
	return !strcmp(walk.end, "outermost");
}

static void walk_here(void)
{
	getppid();
	++*(walk_was_complete() ? &nr_complete : &nr_cut);
}

static void walk_through_table(void)
{
	call_generated(&code, walk_here);
}

static unsigned long awkward_word(const void *near)
{
	const unsigned long words[] = {
		0, 1, 28, 48, PAGE, -PAGE, -1, 1UL << 47, 1UL << 63, 0xffffffff81000000, below(100), random_word(),
		(unsigned long)near, (unsigned long)near + 8UL * below(NR_WORDS),
		(unsigned long)scratch.text + below(TEXT_SIZE), (unsigned long)code.text + FUNCTION_OFFSET + 9,
	};

	return PICK(words);
}

static void walk_random_stack(void)
{
	static unsigned long stack[NR_WORDS];

	for (int i = 0; i < 16; i++)
		PICK(stack) = awkward_word(stack);
	getppid_from(stack, &PICK(stack));
	walk_was_complete();
}

static int file;
static void *file_mapping;

/* With the page not mapped, the walk at once goes to the page cache. */
static void walk_file(void)
{
	require(!madvise(file_mapping, PAGE, MADV_DONTNEED));
	getppid_from(file_mapping, file_mapping);
	walk_was_complete();
}

/* A chain of frame records, so that a walk spends its time in this page. */
static void rewrite_file(void)
{
	const void *words[NR_WORDS];

	for (size_t i = 0; i < NR_WORDS; i += 2) {
		words[i] = (void **)file_mapping + i + 2;
		words[i + 1] = scratch.text + FUNCTION_OFFSET + 9;
	}
	require(!ftruncate(file, 0) && pwrite(file, words, PAGE, 0) == PAGE);
}

/* A random call can have taken the text's last byte first, and might never give it back. */
static void register_table(void)
{
	struct registration holder;

	errno = -register_unread(code.table, PAGE, code.text + FUNCTION_OFFSET, 10);
	require(!errno || errno == EEXIST);
	if (errno && find_registered(code.text + FUNCTION_OFFSET + 9, &holder) &&
	    holder.table_start != (uintptr_t)code.table) {
		unregister((void *)holder.table_start);
		register_unread(code.table, PAGE, code.text + FUNCTION_OFFSET, 10);
	}
}

static void spoil_table(void)
{
	switch (below(8)) {
	case 0:
		require(!mprotect(code.table, PAGE, PROT_NONE) &&
			!mprotect(code.table, PAGE, PROT_READ | PROT_WRITE));
		break;
	case 1:
		require(!munmap(code.table, PAGE));
		/* fall through */
	case 2:
		map(code.table, PAGE, PROT_READ | PROT_WRITE);
		register_table();
		/* fall through */
	case 3:
		memcpy(code.table, good_table, code.table_size);
		break;
	default:
		code.table[below(code.table_size)] = random_word();
	}
	sched_yield();
}

/* A place of its own, since nothing may be mapped at will.  The kernel unmaps it, or this does. */
static void cover_table(void)
{
	void *const place = (void *)0x200000000000;
	struct stacktrace_sframe entry = {
		.text_start = (uintptr_t)code.text + FUNCTION_OFFSET, .flags = STACKTRACE_SFRAME_STORED
	};

	require(mmap(place, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == place);
	register_stored(&code, place, PAGE, FUNCTION_OFFSET, 10);
	sched_yield();
	if (below(2))
		submit_one(STACKTRACE_UNREGISTER_SFRAME_BATCH, &entry);
	require(!munmap(place, PAGE));
}

/* The kernel writes results only to batches, and those lie in the scratch page or nowhere. */
static void call_at_random(void)
{
	unsigned long *words = (void *)scratch.table, first = awkward_word(words);
	int op = below(8) ? (int)below(6) : (int)random_word();

	for (int i = 0; i < 4; i++)
		words[below(12)] = awkward_word(words);
	if (below(2) && op >= STACKTRACE_REGISTER_SFRAME_BATCH)
		stacktrace_setup(op, (unsigned long)words, 1 + below(2), sizeof(struct stacktrace_sframe), 0);
	else
		stacktrace_setup(op, first, awkward_word(words), awkward_word(words), awkward_word(words));
}

static void (*const jobs[])(void) = {
	walk_through_table, walk_through_table, walk_random_stack, spoil_table, call_at_random,
	walk_file, rewrite_file, cover_table,
};

static pthread_barrier_t ready;

/* Map nothing once the table's address can be free. */
static void *run_job(void *number)
{
	random_state = seed + (long)number;
	walks = open_walks(0, GETPPID);
	pthread_barrier_wait(&ready);
	for (; !stop; nr_operations++)
		jobs[(long)number]();
	return NULL;
}

static bool serves_once_mended(void)
{
	long before = nr_complete;

	map(code.table, PAGE, PROT_READ | PROT_WRITE);
	memcpy(code.table, good_table, code.table_size);
	register_table();
	walks = open_walks(0, GETPPID);
	walk_through_table();
	return nr_complete > before;
}

int main(int argc, char **argv)
{
	pthread_t threads[ARRAY_SIZE(jobs)];

	require(argc == 3);
	seed = atol(argv[1]);
	code = generate();
	scratch = generate();
	map(scratch.table + PAGE, PAGE, PROT_NONE);
	memcpy(good_table, code.table, code.table_size);
	file = memfd_create("stack", 0);
	file_mapping = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, file, 0);
	require(file_mapping != MAP_FAILED);
	walks_at_once = true;

	require(!pthread_barrier_init(&ready, NULL, ARRAY_SIZE(jobs)));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		require(!pthread_create(&threads[i], NULL, run_job, (void *)i));
	sleep(atoi(argv[2]));
	for (int i = 0; i < MAX_EXTRA_SECONDS && !(nr_complete && nr_cut); i++)
		sleep(1);
	stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		require(!pthread_join(threads[i], NULL));

	printf("%ld operations; %ld walks complete, %ld cut\n", nr_operations, nr_complete, nr_cut);
	check(nr_complete && nr_cut, "walks met the table both whole and spoiled");
	check(serves_once_mended(), "the table serves again once it is left alone");
	require(!munmap(code.text, TEXT_SIZE + 2 * PAGE) && !munmap(scratch.text, TEXT_SIZE + 2 * PAGE));
	check(registry_matches_maps(), "the registry is right at the end");
	return checks_done();
}
