/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The kernel's side of lending. */
#ifndef LEND_KERNEL_H
#define LEND_KERNEL_H

#include <stdint.h>
#include <sys/stacktrace.h>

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
	bool is_renewal;	/* The kernel has seen the file change, whatever its stamp says. */
	bool is_being_written;	/* That is why it could not begin, and that may pass. */
};

/* Return the lender's descriptor, or -1. */
int open_lender(struct problem *problem);

/* Declines a file that needs nothing: one that has a loan already, or that cannot be a program. */
bool begin_loan(int lender, struct loan *loan, struct problem *problem);

/* RECORD need not be sound. */
bool lend_record(int lender, const struct loan *loan, const struct loan_record *record, size_t size,
		 struct problem *problem);

/* Has a file lost its loan, since the last call, while it was mapped? */
bool has_lost_loans(int lender);

#endif
