/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The addresses at which walks have met code without a table, the names that they have met, and when each gets a job. */
#ifndef LEND_MISSES_H
#define LEND_MISSES_H

#include "lend/pool.h"

struct misses {
	/* The caller fills in these four, and zeroes the rest. */
	struct pool *pool;
	int lender;
	bool wants_names, is_generous;

	double read_due;	/* The kernel is not to be asked before then. */
	VECTOR(struct asker *) askers;
	VECTOR(struct payer) users;
};

/* The first call asks the kernel to note them. */
void read_misses(struct misses *misses);

/* The process has mapped code, which may be an interpreter. */
void note_new_code(struct misses *misses, pid_t pid);

/* Start jobs.  Return when to do so again, or INFINITY. */
double tend_misses(struct misses *misses);

/* Is a job running that may write names? */
bool is_naming(const struct misses *misses);

void end_misses(struct misses *misses);

#endif
