// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: churn SECONDS LIBRARY...  Threads that dlopen, dlclose, fork and exec, to be sampled. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "random.h"
#include "registry.h"

#define NR_THREADS 16

static char **libraries;
static int nr_libraries;
static time_t deadline;
static atomic_long nr_operations, nr_bad_children;

static void fork_and_maybe_exec(void)
{
	bool exec = below(2);
	pid_t child = fork();
	int status;

	if (!child && exec)
		require(!execl("/proc/self/exe", "churn", NULL));
	if (!child)
		_exit(!count_registered("libc.so"));
	require(child > 0 && waitpid(child, &status, 0) == child);
	if (status)
		dprintf(STDOUT_FILENO, "a child%s has the wait status %#x\n", exec ? " after exec" : "", status);
	nr_bad_children += !!status;
	nr_operations += 1 + exec;
}

static void *churn(void *number)
{
	random_state = (long)number;
	do {
		void *library = dlopen(libraries[below(nr_libraries)], RTLD_LAZY);

		require(library);
		if (!below(16))
			fork_and_maybe_exec();
		require(!dlclose(library));
		nr_operations += 2;
	} while (time(NULL) < deadline);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[NR_THREADS];

	if (argc < 3)
		return !registry_matches_maps();

	deadline = time(NULL) + atoi(argv[1]);
	libraries = argv + 2;
	nr_libraries = argc - 2;
	for (long i = 0; i < NR_THREADS; i++)
		require(!pthread_create(&threads[i], NULL, churn, (void *)i));
	for (int i = 0; i < NR_THREADS; i++)
		require(!pthread_join(threads[i], NULL));

	printf("%ld operations\n", nr_operations);
	check_equal(nr_bad_children, 0, "every child has the right registry");
	check(registry_matches_maps() && !count_registered("libcopy"), "the registry is right at the end");
	return checks_done();
}
