// SPDX-License-Identifier: GPL-3.0-or-later
/* libsframe-jit, as its manual page describes it. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "functions.h"
#include "random.h"
#include "registry.h"
#include "table.h"

#define MANY 20000
#define NR_THREADS 3

static uint8_t *arena;
static atomic_bool is_over;

static uint8_t *map_arena(size_t size)
{
	return map(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static int add_rows(uint8_t *code, int extra)
{
	struct function function = write_function(code, extra);

	return sframe_jit_add_rows(code, FUNCTION_SIZE, function.rows, function.nr_rows);
}

static int add_eh_frame(uint8_t *code, int extra)
{
	struct function function = write_function(code, extra);
	uint8_t eh_frame[256];
	size_t size = write_eh_frame(eh_frame, &function, 1);

	return sframe_jit_add_eh_frame(code, FUNCTION_ROOM, eh_frame, size);
}

static int add_code(uint8_t *code, int extra)
{
	write_function(code, extra);
	return sframe_jit_add_code(code, FUNCTION_SIZE);
}

static void test_way(const char *name, int (*add)(uint8_t *code, int extra))
{
	uint8_t *code = map_arena(PAGE) + 64;

	write_function(code, 0);
	check(!is_walked(code) && !add(code, 0) && gets_cached(code), "%s: walks get through, and are cached", name);
	check(!add(code, 2) && gets_cached(code), "%s: new code at that address gets new rules", name);
	check(!sframe_jit_remove(code + 4, 1) && !is_walked(code) && !count_generated_ranges(),
	      "%s: removing a byte takes the function back", name);
}

static void test_errors(void)
{
	uint8_t *code = map_arena(PAGE), eh_frame[256];
	struct function good = write_function(code, 0), bad;
	size_t size = write_eh_frame(eh_frame, &good, 1);
	struct generated own = generate();

	require(!add_rows(code, 0));
	errno = EDOM;
	check_equal(sframe_jit_add_rows(code, FUNCTION_SIZE, good.rows, 0), -EINVAL, "EINVAL: no rows");
	check_equal(sframe_jit_add_rows(code, 4, good.rows, good.nr_rows), -EINVAL, "EINVAL: a row beyond the end");
	bad = good, bad.rows[1].offset = 0;
	check_equal(sframe_jit_add_rows(code, FUNCTION_SIZE, bad.rows, bad.nr_rows), -EINVAL, "EINVAL: rows out of order");
	bad = good, bad.rows[1].cfa_base = 3;
	check_equal(sframe_jit_add_rows(code, FUNCTION_SIZE, bad.rows, bad.nr_rows), -EINVAL, "EINVAL: an unknown base");
	check_equal(sframe_jit_add_eh_frame(code, FUNCTION_SIZE, eh_frame, size - 9), -EINVAL, "EINVAL: CFI that is cut off");
	check_equal(sframe_jit_add_code(code, 0), -EINVAL, "EINVAL: no code");
	check_equal(sframe_jit_remove(code, SIZE_MAX), -EINVAL, "EINVAL: a range that wraps around");
	check_equal(sframe_jit_add_eh_frame(code + 64, 64, eh_frame, size), -ENODATA, "ENODATA: CFI for other code");
	check_equal(sframe_jit_add_rows(own.text + TEXT_SIZE, FUNCTION_SIZE, good.rows, good.nr_rows), -EFAULT,
		    "EFAULT: code that is not mapped");
	check_equal(errno, EDOM, "errno is left alone");

	require(!register_text(&own, FUNCTION_OFFSET, FUNCTION_SIZE));
	check_equal(sframe_jit_add_rows(own.text + FUNCTION_OFFSET, FUNCTION_SIZE, good.rows, good.nr_rows), -EEXIST,
		    "EEXIST: code with a table of the program's own");
	check(is_walked(code) && walks_through(&own), "nothing has been lost");

	require(!mprotect(own.text, TEXT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC));
	check(!add_rows(own.text + FUNCTION_OFFSET - 64, 1) && !add_rows(own.text + FUNCTION_OFFSET + 64, 2) &&
	      is_walked(own.text + FUNCTION_OFFSET - 64) && is_walked(own.text + FUNCTION_OFFSET + 64) &&
	      walks_through(&own), "functions can lie on both sides of such code");
	sframe_jit_remove(code, PAGE);
	sframe_jit_remove(own.text, TEXT_SIZE);
	unregister(own.table);
}

static void test_packing(void)
{
	static bool is_there[MANY];
	size_t nr_wrong = 0, nr_ranges;

	arena = map_arena(MANY * FUNCTION_ROOM);
	for (size_t i = 0; i < MANY; i++)
		is_there[i] = !add_rows(arena + i * FUNCTION_ROOM, i % 5);
	nr_ranges = count_generated_ranges();
	check(nr_ranges && nr_ranges < MANY / 50, "a range holds over 50 functions");

	for (int round = 0; round < MANY; round++) {
		size_t i = below(MANY), span = below(200) ? 1 : below(400) % (MANY - i) + 1;

		if (span == 1 && !is_there[i])
			is_there[i] = !add_rows(arena + i * FUNCTION_ROOM, below(5));
		else if (!sframe_jit_remove(arena + i * FUNCTION_ROOM, span * FUNCTION_ROOM))
			memset(is_there + i, false, span);
	}
	for (size_t i = 0; i < MANY; i += 7)
		nr_wrong += is_walked(arena + i * FUNCTION_ROOM) != is_there[i];
	check_equal(nr_wrong, 0, "after changes in any order, exactly the live ones are walked");
	check(!sframe_jit_remove(arena, MANY * FUNCTION_ROOM) && !count_generated_ranges(), "one call removes them all");
}

static void test_unmapping(void)
{
	uint8_t *pages = map_arena(3 * PAGE);

	for (int i = 0; i < 3; i++)
		require(!add_rows(pages + i * PAGE, i));
	require(!sframe_jit_remove(pages + PAGE, PAGE) && !munmap(pages + PAGE, PAGE));
	check(is_walked(pages) && is_walked(pages + 2 * PAGE), "a page can be unmapped from between two functions");
	sframe_jit_remove(pages, 3 * PAGE);
}

static void *change_neighbours(void *number)
{
	for (unsigned int round = 0; !is_over; round++) {
		uint8_t *code = arena + ((round % 8) * (NR_THREADS + 1) + (uintptr_t)number) * FUNCTION_ROOM;

		require(round / 8 % 2 ? !sframe_jit_remove(code, FUNCTION_SIZE) : !add_eh_frame(code, round % 5));
	}
	return NULL;
}

static bool child_adds_its_own(void)
{
	alarm(60);
	/* On s390x a child takes a fault at the first use of each page, which only a deferred walk can do. */
	walks_at_once &= NATIVE_ABI != ABI_S390X;
	return is_walked(arena) && !add_rows(arena, 4) && is_walked(arena);
}

static void test_threads(void)
{
	pthread_t threads[NR_THREADS];
	int nr_wrong = 0, nr_children = 0;

	require(!add_rows(arena, 1));
	for (uintptr_t i = 0; i < NR_THREADS; i++)
		require(!pthread_create(&threads[i], NULL, change_neighbours, (void *)(i + 1)));
	for (int round = 0; round < 1000; round++) {
		nr_wrong += !is_walked(arena);
		nr_children += !(round % 100) && in_child(child_adds_its_own);
	}
	is_over = true;
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
	check_equal(nr_wrong, 0, "a function keeps its rules while other threads change its range");
	check_equal(nr_children, 10, "a child of fork can go on meanwhile");
}

int main(void)
{
	hold_tracepoints();
	check(sframe_jit_is_enabled(), "the library is enabled");
	test_way("rows", add_rows);
	test_way("CFI", add_eh_frame);
	if (NATIVE_ABI == ABI_S390X)
		check_equal(add_code(map_arena(PAGE), 0), -EOPNOTSUPP, "EOPNOTSUPP: instructions");
	else
		test_way("instructions", add_code);
	test_errors();
	test_packing();
	test_unmapping();
	test_threads();
	return checks_done();
}
