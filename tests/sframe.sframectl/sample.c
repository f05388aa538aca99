// SPDX-License-Identifier: GPL-3.0-or-later
/* An ordinary program, with the kinds of frame that compilers make.  It prints "ab 42". */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

static __thread int answer = 41;
static char large_bss[1 << 20];

static int compare(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

/* The loader and the kernel have to agree with us about where the headers are. */
static int count_own_code(struct dl_phdr_info *object, size_t size, void *count)
{
	for (int i = 0; size && i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    (size_t)compare - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			++*(int *)count;
	}
	return 0;
}

__attribute__((noinline)) static void realigned(int size)
{
	_Alignas(128) char aligned[128] = "ba";
	char variable[size];

	qsort(aligned, 2, 1, compare);
	dl_iterate_phdr(count_own_code, &answer);
	snprintf(variable, size, "%s %d%s", aligned, answer, large_bss + size);
	puts(variable);
}

int main(int argc, char **argv)
{
	large_bss[argc] = argv[0][0];
	realigned(200 + argc);
	return 0;
}
