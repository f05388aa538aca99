/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find the processes that lend tables. */
#ifndef PROCESS_LENDERS_H
#define PROCESS_LENDERS_H

#include <stdint.h>
#include <sys/types.h>

#include "util/files.h"

/* Subjects that are no single process. */
#define EVERY_PROCESS 0
#define ANY_PROCESS (-1)

/* A lender that covers SUBJECT, or 0. */
pid_t find_lender(pid_t subject);

/* The memfd in which a lender keeps its failures: their number, and then a line for each of the first. */
#define FAILURES_NAME "sframe-failures"

struct lender_figures {
	uint64_t nr_tables, nr_pages, table_bytes;	/* That the kernel holds now. */
	uint64_t resident_bytes;			/* Of the lender's own process. */
	uint64_t nr_failures;
	path_list failures;
};

/* Only root and the lender's user can.  Free the failures whether or not this succeeds. */
bool read_lender_figures(pid_t lender, struct lender_figures *figures);

#endif
