// SPDX-License-Identifier: GPL-3.0-or-later
/* This runs with privileges, so it reads only headers of a fixed size, and only compares what is in them. */
#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "lend/image.h"

static bool has_magic(const Elf64_Ehdr *header)
{
	return !memcmp(header->e_ident, ELFMAG, SELFMAG);
}

/* OFFSET is that of a page. */
static bool has_code_at(int file, uint64_t start, uint64_t offset)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (pread(file, &header, sizeof(header), start) != sizeof(header) || !has_magic(&header) ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	for (unsigned int i = 0; i < header.e_phnum; i++) {
		if (pread(file, &segment, sizeof(segment), start + header.e_phoff + i * sizeof(segment)) != sizeof(segment))
			return false;
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset - start + getpagesize() > segment.p_offset &&
		    offset - start < segment.p_offset + segment.p_filesz)
			return true;
	}
	return false;
}

/* An image can be mapped only if it begins on a page.  Failing all else, the parser judges the first. */
bool find_image(int file, uint64_t offset, uint64_t *start, struct problem *problem)
{
	Elf64_Ehdr first = { 0 };

	*start = 0;
	if (has_code_at(file, 0, offset))
		return true;
	for (*start = offset; *start; *start -= getpagesize())
		if (has_code_at(file, *start, offset))
			return true;
	if (pread(file, &first, sizeof(first), 0) < 0)
		return fail_errno(problem, "cannot read");
	return has_magic(&first) || fail(problem, "not an ELF file");
}
