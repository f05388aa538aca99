/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A benchmark prints a name and a number on each line, and exits if a check fails. */
#ifndef MEASURE_H
#define MEASURE_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define RUNS 101

/* In nanoseconds, which under --icount are instructions. */
static inline int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline int compare_costs(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static inline long median(int64_t costs[RUNS])
{
	qsort(costs, RUNS, sizeof(*costs), compare_costs);
	return costs[RUNS / 2];
}

static inline long median_of(int64_t (*run)(void))
{
	int64_t costs[RUNS];

	for (int i = 0; i < RUNS; i++)
		costs[i] = run();
	return median(costs);
}

static inline void wait_for(pid_t child)
{
	int status;

	require(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static inline int64_t fork_and_wait(void)
{
	int64_t began = now();
	pid_t child = fork();

	if (!child)
		_exit(0);
	wait_for(child);
	return now() - began;
}

#endif
