/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The work on the misses of one process, which is a job of the pool. */
#ifndef LEND_CODE_JOB_H
#define LEND_CODE_JOB_H

#include <stddef.h>
#include <sys/stacktrace.h>

/*
 * Its exit status is how many milliseconds of work it has done.  Those are reckoned and not
 * measured, so that a busy machine does not take longer still to warm up.
 */
#define MOST_MILLISECONDS 255

#define CODE_JOB_SECONDS 20

/* Write a MESSAGE_PAGE to OUTPUT for each page of THREAD that MISSES are in.  LAUNCHER is that one's socket. */
_Noreturn void run_code_job(pid_t thread, const struct stacktrace_miss *misses, size_t count, int output, int launcher);

#endif
