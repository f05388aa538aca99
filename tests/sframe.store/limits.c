// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Load ./copy1.so and more, and then, in a child for each case, set a limit a little above what the
 * process uses and repeat an operation until it fails.  Prints CASE:SUCCESSES:STORED-TABLES.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"

#define PRELOADED 20
#define MAX_MAP_COUNT "/proc/sys/vm/max_map_count"

/* In mappings or pages; the arena has room for more successes than that. */
#define SLACK 150
#define ARENA_PAGES 1024

enum limit { MAPPINGS, ADDRESS_SPACE, LOCKED, ALL_LOCKED };

static char *arena, *stack_bottom;
static int zero;

static long read_number(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	char line[256];
	long number = -1;

	require(file);
	while (fgets(line, sizeof(line), file) && sscanf(line, format, &number) != 1)
		;
	fclose(file);
	require(number >= 0);
	return number;
}

static long own_pages(const char *format)
{
	return read_number("/proc/self/status", format) * 1024 / PAGE;
}

static long own_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[1024];
	long count = 0;

	require(maps);
	for (; fgets(line, sizeof(line), maps); count++)
		if (strstr(line, "[stack]"))
			stack_bottom = (char *)strtoul(line, NULL, 16);
	fclose(maps);
	return count;
}

static void limit_pages(int resource, long pages)
{
	require(!setrlimit(resource, &(struct rlimit){ pages * PAGE, pages * PAGE }));
}

static bool try_dlopen(int nr)
{
	char name[32];

	snprintf(name, sizeof(name), "./copy%d.so", 1 + PRELOADED + nr);
	return dlopen(name, RTLD_NOW);
}

/* Each is a file of its own, so that no two are merged, wherever they land. */
static bool try_mmap(int nr)
{
	return nr < ARENA_PAGES && mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static bool try_brk(int nr)
{
	return nr < ARENA_PAGES && sbrk(PAGE) != (void *)-1;
}

static bool try_mmap_and_brk(int nr)
{
	return try_mmap(nr) && try_brk(nr);
}

static bool try_growing(int nr)
{
	arena = mremap(arena, (ARENA_PAGES + nr) * PAGE, (ARENA_PAGES + nr + 1) * PAGE, MREMAP_MAYMOVE);
	return arena != MAP_FAILED;
}

static char *inner_page(int nr)
{
	require(2 * nr + 3 < ARENA_PAGES);
	return arena + (2 * nr + 1) * PAGE;
}

static bool try_moving(int nr)
{
	return mremap(inner_page(nr), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
		      inner_page(ARENA_PAGES / 4 + nr)) != MAP_FAILED;
}

static bool try_mprotect(int nr)
{
	return !mprotect(inner_page(nr), PAGE, PROT_NONE);
}

static bool try_munmap(int nr)
{
	return !munmap(inner_page(nr), PAGE);
}

static bool try_mlock(int nr)
{
	return !mlock(inner_page(nr), PAGE);
}

static bool try_stack(int nr)
{
	return read(zero, stack_bottom - (nr + 1) * PAGE, 1) == 1;
}

/* Each time under a lower limit. */
static bool try_mlockall(int nr)
{
	limit_pages(RLIMIT_MEMLOCK, own_pages("VmSize: %ld") + 2 - nr);
	return !mlockall(MCL_CURRENT | MCL_ONFAULT);
}

static const struct test {
	const char *name;
	enum limit limit;
	bool (*attempt)(int nr);
} tests[] = {
	{ "dlopen near vm.max_map_count", MAPPINGS, try_dlopen },
	{ "mmap near vm.max_map_count", MAPPINGS, try_mmap },
	{ "brk near vm.max_map_count", MAPPINGS, try_mmap_and_brk },
	{ "mremap near vm.max_map_count", MAPPINGS, try_moving },
	{ "mprotect near vm.max_map_count", MAPPINGS, try_mprotect },
	{ "munmap near vm.max_map_count", MAPPINGS, try_munmap },
	{ "dlopen under RLIMIT_AS", ADDRESS_SPACE, try_dlopen },
	{ "mmap under RLIMIT_AS", ADDRESS_SPACE, try_mmap },
	{ "brk under RLIMIT_AS", ADDRESS_SPACE, try_brk },
	{ "mremap under RLIMIT_AS", ADDRESS_SPACE, try_growing },
	{ "stack growth under RLIMIT_AS", ADDRESS_SPACE, try_stack },
	{ "dlopen after mlockall", ALL_LOCKED, try_dlopen },
	{ "mmap after mlockall", ALL_LOCKED, try_mmap },
	{ "brk after mlockall", ALL_LOCKED, try_brk },
	{ "stack growth after mlockall", ALL_LOCKED, try_stack },
	{ "mlock after mlockall", ALL_LOCKED, try_mlock },
	{ "mlockall", LOCKED, try_mlockall },
}, *test;

static void set_limit(enum limit limit)
{
	long mappings = own_mappings();

	if (limit == MAPPINGS)
		write_number(MAX_MAP_COUNT, mappings + SLACK);
	if (limit == ADDRESS_SPACE)
		limit_pages(RLIMIT_AS, own_pages("VmSize: %ld") + SLACK);
	if (limit == LOCKED)
		limit_pages(RLIMIT_MEMLOCK, 2 * own_pages("VmSize: %ld"));
	if (limit == ALL_LOCKED) {
		require(!mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) && !munlock(arena, ARENA_PAGES * PAGE));
		limit_pages(RLIMIT_MEMLOCK, own_pages("VmLck: %ld") + SLACK);
	}
	require(!setuid(65534));
}

static bool run_test(void)
{
	size_t tables = count_stored_tables();
	int count = 0;

	set_limit(test->limit);
	while (test->attempt(count))
		count++;
	return printf("%s:%d:%zu\n", test->name, count, tables) > 0;
}

int main(void)
{
	long usual = read_number(MAX_MAP_COUNT, "%ld");
	size_t tables;
	bool ok = true;

	setbuf(stdout, NULL);
	zero = open("/dev/zero", O_RDONLY);
	arena = map(NULL, ARENA_PAGES * PAGE, PROT_READ | PROT_WRITE);
	for (int nr = -PRELOADED; nr < 0; nr++)
		require(try_dlopen(nr));
	tables = count_stored_tables();
	printf("the process has pages besides its stack:%ld:%zu\n", own_pages("VmSize: %ld") - own_pages("VmStk: %ld"),
	       tables);

	for (test = tests; test < tests + ARRAY_SIZE(tests); test++) {
		ok &= in_child(run_test);
		write_number(MAX_MAP_COUNT, usual);
	}
	return !ok || count_stored_tables() != tables;
}
