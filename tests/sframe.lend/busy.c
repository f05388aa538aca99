// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: busy MILLISECONDS [LIBRARY]
 * Sort for that long, by the clock; with a LIBRARY, from a callback of its relay(), in a memfd.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>

static long end;

static long milliseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

__attribute__((noipa)) static void sort(void)
{
	int numbers[500];

	while (milliseconds() < end) {
		for (int i = 0; i < 500; i++)
			numbers[i] = i * 7919 % 500;
		qsort(numbers, 500, sizeof(*numbers), compare);
	}
}

__attribute__((noipa)) static void sort_through(const char *library)
{
	int copy = memfd_create("library", 0);
	void (*relay)(void (*callback)(void));
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
	if (sendfile(copy, open(library, O_RDONLY), NULL, 1 << 30) <= 0)
		exit(2);
	relay = dlsym(dlopen(path, RTLD_NOW), "relay");
	relay(sort);
	exit(0);
}

int main(int argc, char **argv)
{
	end = milliseconds() + atol(argv[1]);
	if (argc > 2)
		sort_through(argv[2]);
	sort();
	return 0;
}
