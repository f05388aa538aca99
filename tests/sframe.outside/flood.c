// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: flood COUNT   Map that many empty files as code, say so, and wait. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv)
{
	require(argc == 2);
	for (int left = atoi(argv[1]); left; left--) {
		int file = memfd_create("flood", 0);

		require(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED && !close(file));
	}
	puts("mapped");
	fflush(stdout);
	return pause();
}
