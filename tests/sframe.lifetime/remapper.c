// SPDX-License-Identifier: GPL-3.0-or-later
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "remapper.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static bool fill(char *text, const char *copy, size_t size, int flags, int fd)
{
	return mmap(text, size, PROT_READ | PROT_WRITE, flags, fd, 0) == text && memcpy(text, copy, size);
}

static bool place(char *text, char *copy, size_t size, enum placement placement)
{
	size_t page = getpagesize();
	int fd;

	switch (placement) {
	case BY_MAP_FIXED:
		return fill(text, copy, size, ANONYMOUS | MAP_FIXED, -1);
	case BY_NOREPLACE:
		return fill(text, copy, size, ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
	case BY_HINT:
		return fill(text, copy, size, ANONYMOUS, -1);
	case BY_MREMAP:
		return mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == text;
	case BY_MEMFD:
		fd = memfd_create("text", 0);
		return !ftruncate(fd, size) && fill(text, copy, size, MAP_SHARED | MAP_FIXED, fd);
	default:
		for (size_t at = 0; at < size; at += page)
			if (!fill(text + at, copy + at, page, ANONYMOUS | MAP_FIXED, -1))
				return false;
		return true;
	}
}

bool remap_text(char *text, size_t size, bool unmap_first, enum placement placement)
{
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED)
		return false;
	memcpy(copy, text, size);
	if ((unmap_first && munmap(text, size)) || !place(text, copy, size, placement))
		return false;
	__builtin___clear_cache(text, text + size);
	return !mprotect(text, size, PROT_READ | PROT_EXEC);
}
