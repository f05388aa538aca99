/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Say on standard error how far the work on many files has come. */
#ifndef UTIL_PROGRESS_H
#define UTIL_PROGRESS_H

#include <stdio.h>
#include <unistd.h>

/* In seconds.  A log gets a line each time, so it gets fewer. */
static inline int progress_interval(void)
{
	return isatty(STDERR_FILENO) ? 1 : 10;
}

static inline void show_progress(size_t done, size_t all)
{
	fprintf(stderr, "sframectl: %zu of %zu files%c", done, all, isatty(STDERR_FILENO) ? '\r' : '\n');
}

static inline void clear_progress(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
}

#endif
