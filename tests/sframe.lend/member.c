// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: member ARCHIVE OFFSET...
 * Map the libraries that lie there, as a loader would.  Then call, for ever, each one's
 * entry point, which is relay(), from within that of the one before.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

static void (*relays[8])(void (*callback)(void));
static int nr_relays;

static void *load(int archive, off_t start)
{
	char *base = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE, archive, start);
	const Elf64_Ehdr *header = (const void *)base;
	const Elf64_Phdr *segments = (const void *)(base + header->e_phoff);

	for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
		size_t before = segment->p_offset % getpagesize();

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			require(mmap(base + segment->p_vaddr - before, before + segment->p_filesz, PROT_READ | PROT_EXEC,
				     MAP_PRIVATE | MAP_FIXED, archive, start + segment->p_offset - before) != MAP_FAILED);
	}
	return base + header->e_entry;
}

static void descend(void)
{
	static int depth;

	if (depth < nr_relays)
		relays[depth++](descend);
	for (;;)
		__asm__ volatile("");
}

int main(int argc, char **argv)
{
	int archive = open(argv[1], O_RDONLY);

	for (int i = 2; i < argc; i++)
		relays[nr_relays++] = load(archive, atol(argv[i]));
	descend();
}
