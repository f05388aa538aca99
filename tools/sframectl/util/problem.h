/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Why something could not be done, for the caller to report. */
#ifndef UTIL_PROBLEM_H
#define UTIL_PROBLEM_H

#include <stdbool.h>

struct problem {
	char text[1024];
	bool not_for_us;	/* Not broken, just not a file that can have a table. */
	bool lacks_memory;
};

/* All return false. */
bool fail(struct problem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool fail_errno(struct problem *problem, const char *doing);
bool fail_for_memory(struct problem *problem);
bool decline(struct problem *problem, const char *why);

#endif
