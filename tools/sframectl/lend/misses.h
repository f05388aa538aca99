/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The addresses at which walks have met code without a table, and the jobs that answer them. */
#ifndef LEND_MISSES_H
#define LEND_MISSES_H

#include "lend/pool.h"

/* Zero it to begin with. */
struct misses {
	double read_due;	/* The kernel is not to be asked before then. */
	VECTOR(struct asker *) askers;
	VECTOR(struct payer) users;
	VECTOR(struct code_job) jobs;
};

/* The first call asks the kernel to note them. */
void read_misses(struct misses *misses, const struct pool *pool);

/* Start jobs.  Return when to do so again, or INFINITY. */
double tend_misses(struct misses *misses, struct pool *pool);

/* PID may be any child. */
void finish_code_job(struct misses *misses, const struct pool *pool, pid_t pid, int wait_status);

void end_misses(struct misses *misses);

#endif
