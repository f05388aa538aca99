/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The files that are to get a table, and the jobs that are at work on them. */
#ifndef LEND_POOL_H
#define LEND_POOL_H

#include "lend/job.h"
#include "lend/launcher.h"
#include "lend/queue.h"

struct pool {
	/* The caller fills in these four, and zeroes the rest. */
	int lender;
	unsigned int nr_slots;
	size_t nr_descriptors;
	struct limits limits;

	/*
	 * A file has been passed over that a later scan may be able to offer; or that one can
	 * offer now, as it had to wait for other files.  The caller clears these.
	 */
	bool wants_scan, wants_scan_now;
	bool has_put_off;

	/* The files that the command waits for: the caller sets the first flag while it offers those. */
	bool is_first_scan, has_put_off_first;
	size_t nr_first, nr_first_left;

	struct launcher launcher;	/* Its pid is 0 while none runs. */
	struct queue waiting;
	VECTOR(struct task *) running;
	uint64_t memory;		/* For all jobs together. */
	uint64_t kept_since_pruning;
};

void begin_pool(struct pool *pool);

/* Have a table lent for a mapping of THREAD, if it needs one. */
enum loan_result offer_to_pool(struct pool *pool, pid_t thread, const struct mapping *mapping);

/* Start jobs, and end those that are late.  Return when to do so again, or INFINITY. */
double tend_pool(struct pool *pool);

/* Start it, unless it runs. */
bool has_launcher(struct pool *pool, struct problem *problem);

/* After JOB_SIGNAL. */
void read_jobs(struct pool *pool);

/* PID may be any child. */
void finish_job(struct pool *pool, pid_t pid, int wait_status);

size_t count_tasks(const struct pool *pool);

/* Take all tables back.  The jobs that are left can go on, and keep theirs for the next run. */
void stop_lending(struct pool *pool);

void end_pool(struct pool *pool);

#endif
