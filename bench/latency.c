// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: latency FILE... < LENDER'S-VERBOSE-OUTPUT
 * Map each file's code as a loader would, and print the microseconds until it has any table, and its whole one.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static double microseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

/* Return what follows WORDS in the next line that has them. */
static const char *await_line(const char *words)
{
	static char line[4096];

	do
		require(fgets(line, sizeof(line), stdin));
	while (!strstr(line, words));
	return strstr(line, words) + strlen(words);
}

static void measure(const char *name)
{
	int file = open(name, O_RDONLY);
	const Elf64_Ehdr *header = mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE, file, 0);
	const Elf64_Phdr *segment = (const void *)((const char *)header + header->e_phoff);
	const char *verdict;
	char words[256];
	size_t before;
	double began;

	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	before = segment->p_offset % getpagesize();
	snprintf(words, sizeof(words), "/%s: ", name);

	began = microseconds();
	require(mmap(NULL, before + segment->p_filesz, PROT_READ | PROT_EXEC, MAP_PRIVATE, file,
		     segment->p_offset - before) != MAP_FAILED);
	verdict = await_line(words);
	printf("%s-first %.0f\n", name, microseconds() - began);
	if (strstr(verdict, "from its CFI"))
		verdict = await_line(words);
	printf("%s-whole %.0f\n", name, microseconds() - began);
	require(!strcmp(verdict, "lent a new table\n"));
}

int main(int argc, char **argv)
{
	await_line("in place");
	for (int i = 1; i < argc; i++)
		measure(argv[i]);
	return 0;
}
