/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The addresses at which walks have met code without a table, and when each gets a job. */
#ifndef LEND_MISSES_H
#define LEND_MISSES_H

#include "lend/pool.h"

struct misses {
	/* The caller fills in these two, and zeroes the rest. */
	struct pool *pool;
	int lender;

	double read_due;	/* The kernel is not to be asked before then. */
	VECTOR(struct asker *) askers;
	VECTOR(struct payer) users;
	size_t nr_running;
};

/* The first call asks the kernel to note them. */
void read_misses(struct misses *misses);

/* Start jobs.  Return when to do so again, or INFINITY. */
double tend_misses(struct misses *misses);

void end_misses(struct misses *misses);

#endif
