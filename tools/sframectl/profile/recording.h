/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Add up perf's samples by stack. */
#ifndef PROFILE_RECORDING_H
#define PROFILE_RECORDING_H

#include <sys/stacktrace.h>

#include "profile/spaces.h"
#include "profile/tree.h"

struct sampled_process {
	pid_t pid;
	char name[PROCESS_NAME_SIZE];
};

struct recording {
	/* The caller sets these three after begin_recording(). */
	bool is_of_waits;
	pid_t held;		/* A child whose samples count only from its exec on. */
	struct perf_data *copy;	/* NULL, or where to write each event. */

	/*
	 * The owner of a node is the number of a code object, and its value a place in that.  A
	 * child of the root has no owner, and its value is an index into the processes.
	 */
	struct tree tree;
	struct code_objects objects;
	VECTOR(struct sampled_process) processes;
	u64 nr_samples, nr_lost, nr_new_threads;
	unsigned int max_stack;		/* The kernel cuts stacks after so many frames. */
	u64 start_time, duration;	/* In nanoseconds, the first since 1970. */

	struct stream stream;
	struct spaces spaces;
	struct code_object *kernel;
	void *waits;		/* A tree, by thread. */
};

void begin_recording(struct recording *recording);

/* Forget what a perf has written that did not get as far as recording. */
void restart_recording(struct recording *recording);

/* Call this when perf has ended.  A wait that is still going on counts until TIME, on the monotonic clock. */
void end_recording(struct recording *recording, u64 time);

void free_recording(struct recording *recording);

static inline bool is_name_word(u64 addr)
{
	return addr - STACKTRACE_FIRST_NAME < STACKTRACE_FIRST_NAME;
}

#endif
