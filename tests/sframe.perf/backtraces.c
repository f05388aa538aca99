// SPDX-License-Identifier: GPL-3.0-or-later
/* Print true stacks as perf script would, one through each kind of call. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>

/* Exported, so that dladdr() can name it. */
#define FUNCTION(declaration) declaration; __attribute__((noipa)) declaration

static volatile int sink;

/* With GNU ld, code is as far from a file's start in memory as it is on disk. */
FUNCTION(int report(void))
{
	void *frames[64];
	int count = backtrace(frames, 64);
	Dl_info info;

	puts("backtrace:");
	for (int i = 0; i < count && dladdr(frames[i], &info); i++)
		printf("\t%16lx %s (%s+0x%tx)\n", (unsigned long)frames[i], info.dli_sname ?: "[unknown]",
		       info.dli_fname, (char *)frames[i] - (char *)info.dli_fbase);
	return puts("");
}

FUNCTION(int middle(void))
{
	return report() + 1;
}

FUNCTION(int by_tail_call(void))
{
	return middle();
}

FUNCTION(int by_pointer(int (*function)(void)))
{
	return function();
}

FUNCTION(int compare(const void *a, const void *b))
{
	return middle() + (a < b);
}

__attribute__((cold)) FUNCTION(void rarely(void))
{
	sink = middle();
}

FUNCTION(int by_cold_part(int often))
{
	if (!often) {
		rarely();
		sink++;
	}
	return middle() + often;
}

FUNCTION(void by_library(void))
{
	char pair[2] = { 0 };

	qsort(pair, 2, 1, compare);
}

int main(void)
{
	by_tail_call();
	by_pointer(middle);
	by_cold_part(0);
	by_library();
	return 0;
}
