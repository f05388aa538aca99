// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: corrupt SFRAMECTL FILE
 * Run SFRAMECTL, built with sanitizers, on thousands of damaged copies of FILE.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "check.h"

#define NR_COPIES 3000

static void write_copies(const char *path)
{
	static unsigned char original[1 << 16], copy[sizeof(original)];
	FILE *file = fopen(path, "r");
	size_t size;

	require(file);
	size = fread(original, 1, sizeof(original), file);
	fclose(file);
	require(size && !mkdir("damaged", 0777));

	srand(1);
	for (int i = 0; i < NR_COPIES; i++) {
		char name[32];

		memcpy(copy, original, size);
		for (int changes = 1 + i % 16; changes; changes--)
			copy[rand() % size] = rand() % 2 ? rand() : 0xff;
		snprintf(name, sizeof(name), "damaged/%d", i);
		file = fopen(name, "w");
		require(file && fwrite(copy, size, 1, file) && !fclose(file));
	}
}

/* Some copies are beyond use, so it must end with status 2, and with its totals. */
static void expect_survival(const char *sframectl, const char *command)
{
	char line[1024];
	int status;

	snprintf(line, sizeof(line), "%s %s damaged > report 2> errors", sframectl, command);
	status = system(line);
	check(WIFEXITED(status) && WEXITSTATUS(status) == 2 &&
	      !system("grep 'other files passed over$' report && ! grep -v '^sframectl: ' errors"),
	      "%s survives them", command);
}

int main(int argc, char **argv)
{
	require(argc == 3);
	write_copies(argv[2]);
	expect_survival(argv[1], "check");
	expect_survival(argv[1], "add -o mended");
	return checks_done();
}
