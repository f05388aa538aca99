/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The work on one file, which is a job of the pool. */
#ifndef LEND_FILE_JOB_H
#define LEND_FILE_JOB_H

#include "lend/kernel.h"
#include "lend/sandbox.h"

/* Its exit statuses.  Its messages say all else. */
enum { JOB_DONE, JOB_NOT_KEPT };

/* Note the tables that "sframectl cache" has stored, for all later jobs. */
void find_cached_tables(void);
void forget_cached_tables(void);

_Noreturn void run_file_job(const struct loan *loan, int output, int launcher, const struct limits *limits,
			    bool wants_draft);

#endif
