/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The work on the misses of one process, in a process of its own: reading another's memory can block for good. */
#ifndef LEND_CODE_JOB_H
#define LEND_CODE_JOB_H

#include <stddef.h>
#include <sys/stacktrace.h>

/* Its exit status is the number of pages that it has read, in such units. */
#define PAGES_PER_UNIT 4

#define CODE_JOB_SECONDS 20

/* Write a MESSAGE_PAGE to OUTPUT for each page of THREAD that MISSES are in.  LAUNCHER is that one's socket. */
_Noreturn void run_code_job(pid_t thread, const struct stacktrace_miss *misses, size_t count, int output, int launcher);

#endif
