// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: holder [-d|-l|-w] FILE...
 * Map the start of each file as code, say so, and wait.  With -l, take a lease on each that
 * keeps anyone else's open() waiting for most of a minute.  With -w, also map each for writing, for
 * two seconds.  With -d, leave the waiting to a child, and print its id.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv)
{
	char option = argv[1][0] == '-' ? argv[1][1] : 0;
	void *writable = NULL;

	signal(SIGIO, SIG_IGN);
	for (int i = 1 + !!option; i < argc; i++) {
		int file = open(argv[i], option == 'w' ? O_RDWR : O_RDONLY);

		if (option == 'w')
			writable = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, file, 0);
		require(option != 'l' || !fcntl(file, F_SETLEASE, F_WRLCK));
		require(mmap(NULL, 1 << 20, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED);
		require(option == 'l' || !close(file));
	}
	if (option == 'd' && fork())
		return 0;
	printf("%d\n", getpid());
	fflush(stdout);
	if (writable && !sleep(2))
		munmap(writable, 1);
	return pause();
}
