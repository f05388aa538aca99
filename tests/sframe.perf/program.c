// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: program ROUNDS MILLISECONDS
 * In each round, load the sorter, sort for that much processor time, and unload it.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static int run_round(int milliseconds)
{
	void *handle = dlopen("libsorter.so", RTLD_NOW);
	int (*sort_all)(int) = handle ? dlsym(handle, "sort_all") : NULL;

	if (!sort_all) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	if (sort_all(milliseconds) || dlclose(handle))
		return 1;
	return dlopen("libcompare.so", RTLD_NOW | RTLD_NOLOAD) != NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	for (int rounds = atoi(argv[1]); rounds > 0; rounds--)
		if (run_round(atoi(argv[2])))
			return 1;
	return 0;
}
