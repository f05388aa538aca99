// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: started LIBRARIES [fork]
 * Write when main began, or print what a fork costs.  Where the kernel takes tables,
 * fail unless every object has one that is registered and untouched.
 */
#include <stdio.h>
#include <string.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "measure.h"
#include "registry.h"

/* The program, ld.so and the vDSO. */
#define LOADED_BY_KERNEL 3

/* A fault maps the pages around it too, so only one table has a segment to itself. */
static void require_untouched(const struct registration *range)
{
	require(!strcmp(range->state, "unread"));
	if (strstr(range->path, "/libtiny1.so") && range->table_start != STACKTRACE_HELD_TABLE)
		for (unsigned long addr = range->table_start; addr < range->table_end; addr += PAGE)
			require(!is_present((void *)addr));
}

int main(int argc, char **argv)
{
	static struct registration ranges[400];
	int64_t began = now();
	size_t count;

	if (argc == 3)
		printf("fork-%s %ld\n", argv[1], median_of(fork_and_wait));
	else
		require(argc == 2 && write(STDOUT_FILENO, &began, sizeof(began)) == sizeof(began));
	if (!getauxval(AT_STACKTRACE_SETUP))
		return 0;

	count = read_registry(ranges, ARRAY_SIZE(ranges));
	require(count == strtoul(argv[1], NULL, 10) + LOADED_BY_KERNEL);
	for (size_t i = 0; i < count; i++)
		require_untouched(&ranges[i]);
	return 0;
}
