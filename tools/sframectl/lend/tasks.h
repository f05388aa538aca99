/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The files that are to get a table, and when each gets a job. */
#ifndef LEND_TASKS_H
#define LEND_TASKS_H

#include "lend/pool.h"
#include "lend/queue.h"

struct tasks {
	/* The caller fills in these five, and zeroes the rest. */
	struct pool *pool;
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

	struct queue waiting;
	uint64_t memory;		/* For all jobs together. */
	uint64_t kept_since_pruning;
};

void begin_tasks(struct tasks *tasks);

/* Have a table lent for a mapping of THREAD, if it needs one. */
enum loan_result offer_file(struct tasks *tasks, pid_t thread, const struct mapping *mapping);

/* Start jobs.  Return when to try again if one could not be started, or INFINITY. */
double tend_tasks(struct tasks *tasks);

size_t count_tasks(const struct tasks *tasks);

/* Take all tables back.  The jobs that are left can go on, and keep theirs for the next run. */
void stop_lending(struct tasks *tasks);

void end_tasks(struct tasks *tasks);

#endif
