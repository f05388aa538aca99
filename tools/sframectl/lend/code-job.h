/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The work on the misses of one process, which is a job of the pool. */
#ifndef LEND_CODE_JOB_H
#define LEND_CODE_JOB_H

#include <sys/types.h>

#include "lend/code-parser.h"

#define CODE_JOB_SECONDS 20

/* Write to OUTPUT what the parser has found out about PID, of which THREAD is alive, and then a MESSAGE_WORK. */
_Noreturn void run_code_job(pid_t pid, pid_t thread, struct question *question, int output, int launcher);

#endif
