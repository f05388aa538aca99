// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: churn COUNT [heap]
 * So many functions, made and freed at ever new addresses, leave memory flat; with "heap", only that is judged.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "check.h"
#include "functions.h"

#define NR_LIVE 1000

static long kernel_kilobytes(void)
{
	FILE *memory = fopen("/proc/meminfo", "r");
	long size = -1;
	char line[256];

	require(memory);
	while (fgets(line, sizeof(line), memory))
		sscanf(line, "SUnreclaim: %ld", &size);
	fclose(memory);
	require(size >= 0);
	return size;
}

int main(int argc, char **argv)
{
	size_t count = argc > 1 ? atol(argv[1]) : 0, early = 0, late;
	uint8_t *arena = map(NULL, count * FUNCTION_ROOM, PROT_READ | PROT_WRITE | PROT_EXEC);
	long before = kernel_kilobytes();

	for (size_t i = 0; i < count; i++) {
		struct function function = write_function(arena + i * FUNCTION_ROOM, i % 5);

		require(!sframe_jit_add_rows(function.code, FUNCTION_SIZE, function.rows, function.nr_rows));
		if (i >= NR_LIVE)
			require(!sframe_jit_remove(arena + (i - NR_LIVE) * FUNCTION_ROOM, FUNCTION_SIZE));
		if (i == 10 * NR_LIVE)
			early = mallinfo2().arena;
	}
	late = mallinfo2().arena;

	/* The kernel frees in batches, some seconds later. */
	for (int seconds = 0; argc == 2 && seconds < 30 && kernel_kilobytes() >= before + 2048; seconds++)
		sleep(1);
	printf("%zu functions: the heap went from %zu to %zu bytes, and the kernel's from %ld to %ld KB\n", count, early,
	       late, before, kernel_kilobytes());
	check(early && late <= 2 * early, "the heap stays flat");
	if (argc == 2)
		check(kernel_kilobytes() < before + 2048, "so does the kernel's");
	check(count_generated_ranges() < NR_LIVE / 20 && is_walked(arena + (count - 1) * FUNCTION_ROOM),
	      "the last function is walked, in one of few ranges");
	return checks_done();
}
