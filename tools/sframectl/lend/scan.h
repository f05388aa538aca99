/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find the files that processes run, through the processes: a path may lead elsewhere, or nowhere. */
#ifndef LEND_SCAN_H
#define LEND_SCAN_H

#include "lend/tasks.h"
#include "process/process.h"

/* Offer the file of a mapping that THREAD, of the process PID, has just made. */
void offer_mapping(struct tasks *tasks, pid_t pid, pid_t thread, const struct mapping *mapping);

/* Offer all files that any subject has mapped. */
void scan_processes(struct tasks *tasks);

#endif
