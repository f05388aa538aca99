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

/* In nanoseconds.  The first is a multiple of the tick's period, for any usual CONFIG_HZ. */
#define WHOLE_TICKS 20000000
#define AFTER_TICK 100000

/* In nanoseconds, which under --icount are instructions. */
static inline int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

/*
 * Sleep until RCU has freed what the last run left, and wake just after a timer's tick.  Otherwise
 * that work falls into some runs and not into others.  Under --icount, sleeping takes no real time.
 */
static inline void settle(void)
{
	int64_t end = (now() / WHOLE_TICKS + 3) * WHOLE_TICKS + AFTER_TICK;

	require(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				 &(struct timespec){ end / 1000000000, end % 1000000000 }, NULL));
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
	int64_t began;
	pid_t child;

	settle();
	began = now();
	child = fork();
	if (!child)
		_exit(0);
	wait_for(child);
	return now() - began;
}

#endif
