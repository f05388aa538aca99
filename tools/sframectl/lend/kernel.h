/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The kernel's side of lending. */
#ifndef LEND_KERNEL_H
#define LEND_KERNEL_H

#include <stdint.h>
#include <sys/stacktrace.h>

#include "live/answer.h"
#include "process/process.h"
#include "util/problem.h"

/* What a file's table is handed on as, and kept as. */
struct loan_record {
	uint64_t nr_segments;
	struct stacktrace_segment segments[STACKTRACE_MAX_SEGMENTS];
	unsigned char table[];
};

struct loan {
	int file;		/* An O_PATH descriptor. */
	uint64_t ticket;
	uint64_t offset;	/* Of the code that it is for. */
	uid_t user;		/* Whose process has mapped that. */
	bool is_renewal;	/* The kernel has seen the file change, whatever its stamp says. */
};

enum loan_result {
	LOAN_BEGUN,
	LOAN_NOT_NEEDED,	/* There is one already, or the file cannot be a program. */
	LOAN_UNDECIDED,		/* Another part of the file has one, which has no table yet. */
	LOAN_BEING_WRITTEN,	/* That may pass. */
	LOAN_REFUSED,		/* For this process; another user's may get it. */
	LOAN_MISSED,		/* The mapping has gone, or is not ours to see. */
};

/* Return the lender's descriptor, or -1. */
int open_lender(struct problem *problem);

/* For a mapping that THREAD has.  A dry run fills in only the user.  The last three results say why. */
enum loan_result begin_loan(int lender, struct loan *loan, pid_t thread, const struct mapping *mapping,
			    bool is_dry_run, struct problem *problem);

/* RECORD need not be sound.  It takes the place of any that the loan has. */
bool lend_record(int lender, const struct loan *loan, const struct loan_record *record, size_t size,
		 struct problem *problem);

/* Return how many misses walks have had since the last call.  Until the first, the kernel notes none. */
size_t take_misses(int lender, struct stacktrace_miss *misses, size_t room, bool wants_names);

/* RECORD need not be sound.  That THREAD has gone is no problem, though this then fails. */
bool lend_page(int lender, pid_t thread, uid_t user, const struct page_record *record, size_t size,
	       struct problem *problem);

/* Likewise. */
bool lend_runtime(int lender, pid_t thread, uid_t user, struct stacktrace_runtime runtime, struct problem *problem);

/* Has a file lost its loan, since the last call, while it was mapped? */
bool has_lost_loans(int lender);

#endif
