/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The work on one file, in a process of its own: any of it can block for good. */
#ifndef LEND_JOB_H
#define LEND_JOB_H

#include <signal.h>

#include "lend/kernel.h"
#include "lend/sandbox.h"

/* It sends the lender this after each message. */
#define JOB_SIGNAL SIGIO

/* Its exit statuses.  Its messages say all else. */
enum { JOB_DONE, JOB_NOT_KEPT };

/* Note the tables that "sframectl cache" has stored, for all later jobs. */
void find_cached_tables(void);
void forget_cached_tables(void);

/* OUTPUT is an empty file for its messages, and LAUNCHER that one's socket. */
_Noreturn void run_job(const struct loan *loan, int output, int launcher, const struct limits *limits,
		       bool wants_draft);

#endif
