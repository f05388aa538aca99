// SPDX-License-Identifier: GPL-3.0-or-later
/* A libFuzzer target: the input is an ELF file.  What add makes of it, check must accept. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "util/allocate.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static char directory[] = "/dev/shm/sframectl-fuzz-XXXXXX", *input;

static void clean_up(void)
{
	unlink(input);
	rmdir(directory);
}

static int run(int (*command)(int argc, char **argv))
{
	char *argv[] = { "sframectl", "--jobs=1", "--json", input, NULL };

	return command(ARRAY_SIZE(argv) - 1, argv);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	FILE *file;

	if (!input) {
		input = format_string("%s/input", (char *)allocated(mkdtemp(directory)));
		atexit(clean_up);
		elf_version(EV_CURRENT);
	}
	file = allocated(fopen(input, "w"));
	fwrite(data, 1, size, file);
	fclose(file);

	run(command_check);
	if (run(command_add) == EXIT_FINE)
		assert(run(command_check) == EXIT_FINE);
	return 0;
}
