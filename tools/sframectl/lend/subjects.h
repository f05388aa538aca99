/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The processes that tables are lent for: all, or those that were named and their descendants. */
#ifndef LEND_SUBJECTS_H
#define LEND_SUBJECTS_H

#include <sys/types.h>

#include "util/problem.h"

/* PID can be that of a thread. */
bool add_subject(pid_t pid, struct problem *problem);

bool is_subject(pid_t pid);

/* The same for a process whose birth may not have been noted. */
bool descends_from_subject(pid_t pid);
void note_birth(pid_t pid, pid_t parent);

#endif
