// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: crowd LIBRARY DIR
 * Make 1,000 different copies of LIBRARY in DIR, and 500 processes that each map 100 of them.  Say so, and wait.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "check.h"

#define NR_FILES 1000
#define NR_PROCESSES 500
#define FILES_EACH 100

static int open_copy(int number, int flags)
{
	char name[16];

	snprintf(name, sizeof(name), "%d.so", number % NR_FILES);
	return open(name, flags, 0755);
}

int main(int argc, char **argv)
{
	int library = open(argv[1], O_RDONLY), ready[2];
	char byte;

	require(argc == 3 && !chdir(argv[2]) && !pipe(ready));
	for (int i = 0; i < NR_FILES; i++) {
		int copy = open_copy(i, O_WRONLY | O_CREAT);

		require(sendfile(copy, library, &(off_t){ 0 }, 1 << 30) > 0 && write(copy, &i, sizeof(i)) > 0 && !close(copy));
	}
	for (int i = 0; i < NR_PROCESSES; i++) {
		if (fork())
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (int j = 0; j < FILES_EACH; j++) {
			int copy = open_copy(2 * i + j, O_RDONLY);

			require(mmap(NULL, 1 << 16, PROT_READ | PROT_EXEC, MAP_PRIVATE, copy, 0) != MAP_FAILED && !close(copy));
		}
		close(ready[1]);
		return pause();
	}
	close(ready[1]);
	require(!read(ready[0], &byte, 1));
	puts("ready");
	fflush(stdout);
	return pause();
}
