/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The files that wait for a table, and the jobs that are at work on them. */
#ifndef LEND_POOL_H
#define LEND_POOL_H

#include <sys/queue.h>
#include <sys/types.h>

#include "lend/job.h"
#include "process/process.h"

STAILQ_HEAD(task_queue, task);

struct pool {
	/* The caller fills in these four, and zeroes the rest. */
	int lender;
	unsigned int nr_slots;
	size_t max_waiting;
	struct limits limits;

	/* A file has been passed over that a later scan may be able to offer.  The caller clears this. */
	bool wants_scan;

	/* The first scan's files: the caller sets the flag while it makes that. */
	bool is_first_scan;
	size_t nr_first, nr_first_left;

	/* By the logarithm of their size. */
	struct task_queue waiting[64];
	size_t nr_waiting;
	VECTOR(struct task *) running;
	uint64_t kept_since_pruning;
};

void begin_pool(struct pool *pool);

/* Take over FILE, an O_PATH descriptor, and have a table lent for it if it needs one. */
void offer_file(struct pool *pool, int file, const struct mapping *mapping);

/* Start jobs, and end those that are late.  Return when to do so again, or INFINITY. */
double tend_pool(struct pool *pool);

/* PID may be any child. */
void finish_job(struct pool *pool, pid_t pid, int wait_status);

void end_pool(struct pool *pool);

#endif
