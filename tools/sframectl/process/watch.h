/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Sample a process's stacks for a while, and collect where the kernel's walks end. */
#ifndef PROCESS_WATCH_H
#define PROCESS_WATCH_H

#include <stdint.h>
#include <sys/types.h>

#include "util/problem.h"
#include "util/vector.h"

struct walk_end {
	uint64_t ip;		/* In the last frame. */
	uint32_t end;		/* STACKTRACE_END_*. */
	uint32_t frames;
	uint32_t guesses;	/* The frames that were found by frame pointer. */
};

struct watch {
	VECTOR(struct walk_end) walks;
};

/* Free the walks whether or not this succeeds. */
bool watch_process(struct watch *watch, pid_t pid, double seconds, struct problem *problem);

#endif
