// SPDX-License-Identifier: GPL-3.0-or-later
/* Text ranges are exclusive, to the byte. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stacktrace.h>

#include "check.h"
#include "generated.h"
#include "registry.h"
#include "stack.h"
#include "table.h"

/* The old entry, and a second one that lies apart from it. */
#define START FUNCTION_OFFSET
#define SIZE 256
#define END (START + SIZE)
#define SECOND (END + 64)

#define NR_RACERS 16
#define NR_RACES 100

static struct generated code;

/* The same text with a table of no functions, which would cut the stack. */
static struct generated rival;

static void test_overlaps(void)
{
	const struct { const char *what; size_t offset, size; } overlaps[] = {
		{ "the same range", START, SIZE },
		{ "a range inside", START + 1, SIZE - 2 },
		{ "a range around", START - 1, SIZE + 2 },
		{ "the first byte", START - 16, 17 },
		{ "the last byte", END - 1, 16 },
		{ "a range that spans two", END - 1, SECOND - END + 2 },
		{ "a range around two", 0, TEXT_SIZE },
	};
	struct registration before, after;

	check(!walks_through(&code), "unregistered code cuts the stack");
	require(!register_text(&code, START, SIZE) && !register_text(&code, SECOND, SIZE));
	require(find_registered(code.text + START, &before));

	for (size_t i = 0; i < ARRAY_SIZE(overlaps); i++) {
		check_equal(register_text(&rival, overlaps[i].offset, overlaps[i].size), -EEXIST,
			    "EEXIST: %s", overlaps[i].what);
		check(walks_through(&code) && find_registered(code.text + START, &after) &&
		      !memcmp(&before, &after, offsetof(struct registration, state)),
		      "the old entry works after %s", overlaps[i].what);
	}
	check_equal(register_text(&code, START, SIZE), -EEXIST, "EEXIST: the very same call");
}

static void test_neighbours(void)
{
	check_equal(register_text(&rival, START - 16, 16), 0, "a range just below");
	check_equal(register_text(&rival, END, SECOND - END), 0, "a range that just fills a gap");
	check(walks_through(&code), "the old entry works between its neighbours");

	check_equal(unregister(code.table), 0, "unregistering a table of two ranges");
	check(!find_registered(code.text + START, NULL) &&
	      !find_registered(code.text + SECOND, NULL) && !walks_through(&code),
	      "both its ranges are gone");
	check(find_registered(code.text + END, NULL), "the other table's ranges stay");
	check_equal(register_text(&rival, START, SIZE), 0, "its range is free again");
	require(!unregister(rival.table));
}

static void test_loaded_object(const char *name, const void *function)
{
	struct registration old;

	require(find_registered(function, &old));
	check_equal(setup(STACKTRACE_REGISTER_SFRAME, rival.table, rival.table_size, function, 1),
		    -EEXIST, "EEXIST: %s's text", name);
	capture_stacks();
	check(kernel_stack_is_true(), "%s's entry still works", name);

	require(!unregister((void *)old.table_start));
	capture_stacks();
	check(kernel_stack.depth < true_stack.depth || kernel_walk.guesses,
	      "without %s's entry the stack is cut or guessed", name);

	require(!setup(STACKTRACE_REGISTER_SFRAME, (void *)old.table_start,
		       old.table_end - old.table_start, (void *)old.text_start,
		       old.text_end - old.text_start));
	capture_stacks();
	check(kernel_stack_is_true(), "%s's entry can be put back", name);
}

static pthread_barrier_t barrier;
static _Atomic int wins[NR_RACES], refusals[NR_RACES];

static void *race(void *unused)
{
	for (int i = 0; i < NR_RACES; i++) {
		long result;

		pthread_barrier_wait(&barrier);
		result = register_text(&code, i * 16UL, 16);
		wins[i] += !result;
		refusals[i] += result == -EEXIST;
	}
	return unused;
}

static void test_race(void)
{
	pthread_t racers[NR_RACERS];
	int clean = 0;

	pthread_barrier_init(&barrier, NULL, NR_RACERS);
	for (int i = 0; i < NR_RACERS; i++)
		require(!pthread_create(&racers[i], NULL, race, NULL));
	for (int i = 0; i < NR_RACERS; i++)
		pthread_join(racers[i], NULL);
	for (int i = 0; i < NR_RACES; i++)
		clean += wins[i] == 1 && refusals[i] == NR_RACERS - 1;
	check_equal(clean, NR_RACES, "of racing threads, exactly one wins");
	require(!unregister(code.table));
}

int main(void)
{
	rival = code = generate();
	rival.table += PAGE / 2;
	rival.table_size = build_table(rival.table, &(struct table_spec){ 3, .abi = NATIVE_ABI });

	test_overlaps();
	test_neighbours();
	test_loaded_object("the program", main);
	test_loaded_object("libc", abort);
	test_race();
	check(registry_matches_maps(), "nothing is left over");
	return checks_done();
}
