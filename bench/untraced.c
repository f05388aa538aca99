// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: untraced exec|dlopen|ranges
 * In the guest, among its files on tmpfs: what a process pays while nobody traces.
 * On a stock kernel it makes the same mappings, and registers nothing.
 *
 * Run it under setarch -R.  Its own layout decides how many page tables exec frees and fork copies,
 * and is the same in all its runs, so no median would even that out.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "measure.h"
#include "registry.h"

#define LIBRARY "./libtiny.so"

/* Ranges alternate between the two sides of a hole, so that nothing is found at a tree's edge. */
#define RANGE_SIZE 32
#define SIDE_SIZE (256 * PAGE)

static bool registers;
static char *hole;
static size_t nr_ranges;

/* For a child to tell its parent. */
static int64_t *shared;

static void report_exec(const char *libraries)
{
	int64_t costs[RUNS], main_began;
	char program[32];
	int ends[2];

	snprintf(program, sizeof(program), "./started-%s", libraries);
	require(!pipe(ends));
	for (int i = 0; i < RUNS; i++) {
		pid_t child = fork();

		if (!child) {
			dup2(ends[1], STDOUT_FILENO);
			settle();
			*shared = now();
			_exit(execl(program, program, libraries, NULL));
		}
		wait_for(child);
		require(read(ends[0], &main_began, sizeof(main_began)) == sizeof(main_began));
		costs[i] = main_began - *shared;
	}
	printf("exec-%s %ld\n", libraries, median(costs));
}

static int64_t open_and_close(void)
{
	int64_t began = now();
	void *library = dlopen(LIBRARY, RTLD_NOW);

	require(library && !dlclose(library));
	return now() - began;
}

static void check_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	require(library && count_registered("libtiny") == 1 && registry_matches_maps());
	require(!dlclose(library) && !count_registered("libtiny"));
}

static int64_t first_dlopen_of_child(void)
{
	pid_t child = fork();

	if (!child) {
		int64_t began;

		settle();
		began = now();
		require(dlopen(LIBRARY, RTLD_NOW));
		*shared = now() - began;
		_exit(0);
	}
	wait_for(child);
	return *shared;
}

static int64_t unmap_page(void)
{
	char *page = map(hole, PAGE, PROT_READ | PROT_WRITE);
	int64_t began;

	*page = 1;
	began = now();
	require(!munmap(page, PAGE));
	return now() - began;
}

/* Each range is its own table, which nothing reads. */
static char *range_at(size_t nr)
{
	size_t distance = nr / 2 * RANGE_SIZE;

	return nr % 2 ? hole - RANGE_SIZE - distance : hole + PAGE + distance;
}

static void add_range(size_t nr)
{
	require(!register_unread(range_at(nr), RANGE_SIZE, range_at(nr), RANGE_SIZE));
}

static void have_ranges(size_t count)
{
	for (; registers && nr_ranges < count; nr_ranges++)
		add_range(nr_ranges);
}

static int64_t unregister_and_register(void)
{
	size_t nr = random() % nr_ranges;
	int64_t began = now();

	require(!unregister(range_at(nr)));
	add_range(nr);
	return now() - began;
}

static void report_fork_and_munmap(size_t count)
{
	have_ranges(count);
	printf("fork-%zu %ld\n", count, median_of(fork_and_wait));
	printf("child-dlopen-%zu %ld\n", count, median_of(first_dlopen_of_child));
	printf("munmap-%zu %ld\n", count, median_of(unmap_page));
}

static void report_registering(size_t count)
{
	have_ranges(count);
	if (registers)
		printf("register-%zu %ld\n", count, median_of(unregister_and_register));
}

static void report_dlopen(void)
{
	printf("dlopen %ld\n", median_of(open_and_close));
	if (registers)
		check_library();
}

static void report_ranges(void)
{
	hole = (char *)map(NULL, 2 * SIDE_SIZE + PAGE, PROT_READ | PROT_EXEC) + SIDE_SIZE;
	report_fork_and_munmap(10);
	report_registering(100);
	report_fork_and_munmap(10000);
	report_registering(65000);
}

int main(int argc, char **argv)
{
	registers = getauxval(AT_STACKTRACE_SETUP);
	shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(argc == 2 && shared != MAP_FAILED);
	if (!strcmp(argv[1], "exec")) {
		report_exec("2");
		report_exec("30");
		report_exec("300");
	} else if (!strcmp(argv[1], "dlopen")) {
		report_dlopen();
	} else {
		report_ranges();
	}
	return 0;
}
