/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Take away from the lender's children all that they do not need. */
#ifndef LEND_SANDBOX_H
#define LEND_SANDBOX_H

#include <stdint.h>
#include <sys/types.h>

#include "util/problem.h"

struct limits {
	unsigned int seconds;
	uint64_t bytes;
};

/*
 * As fork(), for a child that dies with this process, and has only the COUNT descriptors in KEPT.
 * The lender's would keep the loans alive, and another file's its file system busy.
 */
pid_t fork_helper(const int *kept, size_t count);

/* Open anew what FD stands for. */
int reopen(int fd, int flags);

/* If memory runs out, this process is the one to go. */
void volunteer_for_oom_killer(void);

/* If we are root, become nobody.  Give up all capabilities but those in the mask KEPT. */
bool drop_privileges(uint32_t kept);

/* Call this once before enter_sandbox(), which can be in a child. */
void prepare_sandbox(void);

/*
 * Afterwards it can only compute, allocate, read INPUT unless that is -1, write to OUTPUT
 * and exit.  It dies when the last writer closes the pipe that LIFELINE reads.
 */
bool enter_sandbox(int input, int output, int lifeline, const struct limits *limits, struct problem *problem);

#endif
