// SPDX-License-Identifier: GPL-3.0-or-later
/* The registry's memory is charged to the process's cgroup. */
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "check.h"
#include "generated.h"

#define NR_RANGES 16384
#define GROUP "/sys/fs/cgroup/sframe"

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	require(file && fputs(text, file) >= 0 && !fclose(file));
}

static long kernel_memory(void)
{
	FILE *file = fopen(GROUP "/memory.stat", "r");
	char line[128];
	long bytes = -1;

	require(file);
	while (fgets(line, sizeof(line), file) && sscanf(line, "kernel %ld", &bytes) != 1)
		;
	fclose(file);
	return bytes;
}

int main(void)
{
	struct generated code = generate();
	long before, each;
	time_t deadline;

	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	require(!mkdir(GROUP, 0755));
	write_file(GROUP "/cgroup.procs", "0");

	before = kernel_memory();
	for (size_t i = 0; i < NR_RANGES; i++)
		require(!register_text(&code, i, 1));

	/* The figures can lag by 64 pages for each processor, until a timer that an idle one puts off. */
	deadline = time(NULL) + 20;
	do
		each = (kernel_memory() - before) / NR_RANGES;
	while (each < 64 && time(NULL) < deadline);

	printf("%ld bytes a range\n", each);
	check(each >= 64, "ranges are charged to the cgroup");
	return checks_done();
}
