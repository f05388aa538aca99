/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The work on the misses of one process, which is a job of the pool. */
#ifndef LEND_CODE_JOB_H
#define LEND_CODE_JOB_H

#include <stddef.h>
#include <sys/stacktrace.h>

#define CODE_JOB_SECONDS 20

/* Write a MESSAGE_PAGE to OUTPUT for each page of THREAD that MISSES are in, and then a MESSAGE_WORK. */
_Noreturn void run_code_job(pid_t thread, const struct stacktrace_miss *misses, size_t count, int output, int launcher);

#endif
