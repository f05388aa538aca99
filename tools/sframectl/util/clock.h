/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The time, in seconds. */
#ifndef UTIL_CLOCK_H
#define UTIL_CLOCK_H

#include <time.h>

static inline double seconds_of(const struct timespec *time)
{
	return time->tv_sec + time->tv_nsec / 1e9;
}

static inline double seconds_on(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return seconds_of(&time);
}

/* For intervals. */
static inline double now(void)
{
	return seconds_on(CLOCK_MONOTONIC);
}

#endif
