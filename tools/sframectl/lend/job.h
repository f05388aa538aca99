/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The work on one file, in a process of its own: any of it can block for good. */
#ifndef LEND_JOB_H
#define LEND_JOB_H

#include "lend/kernel.h"
#include "lend/sandbox.h"
#include "util/allocate.h"

/* Its exit statuses.  Unless it has failed, its output is a loan_record. */
enum job_result { JOB_REUSED, JOB_MADE, JOB_FAILED = EXIT_TROUBLE, JOB_MADE_NOT_KEPT, NR_JOB_RESULTS };

/* Note the tables that "sframectl cache" has stored, for all later jobs. */
void find_cached_tables(void);
void forget_cached_tables(void);

_Noreturn void run_job(const struct loan *loan, int output, const struct limits *limits);

#endif
