// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: latency FILE   Map its code as a loader would, and print the milliseconds until a table is lent for that. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "registry.h"

static double milliseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
	int file = open(argv[argc - 1], O_RDONLY);
	const Elf64_Ehdr *header = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0);
	const Elf64_Phdr *segment = (const void *)((const char *)header + header->e_phoff);
	double began = milliseconds();
	size_t before;
	char *text;

	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	before = segment->p_offset % getpagesize();
	text = mmap(NULL, before + segment->p_filesz, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, segment->p_offset - before);
	require(text != MAP_FAILED);
	while (!find_registered(text + before, NULL))
		require(!usleep(2000) && milliseconds() < began + 20000);
	printf("%.0f\n", milliseconds() - began);
	return 0;
}
