// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: remap keep|unregister|leave LIBRARY COMMAND
 * Load LIBRARY, replace its text with an anonymous copy, and run COMMAND.  The
 * text can keep its registration, or lose it, or be left alone.  There is also a
 * page of other anonymous code, just below the library if there is room.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>

#include "check.h"

#define PAGE_SIZE 4096UL

static void map_again(unsigned long addr, size_t size)
{
	void *start = (void *)(addr & -PAGE_SIZE), *copy;

	size += addr % PAGE_SIZE;
	copy = malloc(size);
	require(copy);
	memcpy(copy, start, size);
	require(mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start);
	memcpy(start, copy, size);
	require(!mprotect(start, size, PROT_READ | PROT_EXEC));
	free(copy);
}

int main(int argc, char **argv)
{
	const Elf64_Phdr *segments;
	struct link_map *library;
	void *handle;
	int count;

	require(argc == 4);
	handle = dlopen(argv[2], RTLD_NOW);
	require(handle && !dlinfo(handle, RTLD_DI_LINKMAP, &library));
	count = dlinfo(handle, RTLD_DI_PHDR, &segments);
	require(mmap((void *)(library->l_addr - PAGE_SIZE), PAGE_SIZE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0) != MAP_FAILED);

	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
		if (segment->p_type == PT_GNU_SFRAME && !strcmp(argv[1], "unregister"))
			require(!stacktrace_setup(STACKTRACE_UNREGISTER_SFRAME, library->l_addr + segment->p_vaddr,
						  0, 0, 0));

	for (int i = 0; i < count; i++)
		if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_X && strcmp(argv[1], "leave"))
			map_again(library->l_addr + segments[i].p_vaddr, segments[i].p_memsz);
	return system(argv[3]) != 0;
}
