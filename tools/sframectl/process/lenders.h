/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find the processes that lend tables. */
#ifndef PROCESS_LENDERS_H
#define PROCESS_LENDERS_H

#include <sys/types.h>

/* Subjects that are no single process. */
#define EVERY_PROCESS 0
#define ANY_PROCESS (-1)

/* A lender that covers SUBJECT, or 0. */
pid_t find_lender(pid_t subject);

#endif
