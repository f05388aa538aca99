/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What "perf record -o -" writes, as events in order of time. */
#ifndef PROFILE_STREAM_H
#define PROFILE_STREAM_H

#include <linux/perf_event.h>

#include "arch/arch.h"
#include "util/problem.h"

/* The first of the types that perf adds to the kernel's.  Such a record has no time. */
#define FIRST_TOOL_RECORD 64

enum { RECORD_ATTR = FIRST_TOOL_RECORD, RECORD_FINISHED_ROUND = 68, RECORD_FEATURE = 80, RECORD_FINISHED_INIT = 82 };

struct event {
	const struct perf_event_header *header;
	const void *body;
	size_t size;		/* Of the body, without the fields below. */
	u32 pid, thread;
	u64 time;

	/* Only a sample has these. */
	u64 period;
	const u64 *chain;
	size_t chain_length;
};

struct comm_body {
	u32 pid, thread;
	char name[];
};

/* Also of an exit. */
struct fork_body {
	u32 pid, parent, thread, parent_thread;
};

struct mmap2_body {
	u32 pid, thread;
	u64 start, size, offset;
	u8 identity[24];
	u32 protection, flags;
	char path[];
};

struct queued {
	u64 time;
	size_t at;
};

struct stream {
	/* The caller fills in these two, and zeroes the rest.  An event lasts until VISIT returns. */
	void (*visit)(const struct event *event, void *context);
	void *context;

	bool has_header, is_too_old;
	bool is_recording;	/* perf has enabled its events. */
	u64 sample_type;

	VECTOR(u8) bytes;
	size_t nr_parsed;
	VECTOR(struct queued) queue;
	u64 latest, latest_of_last_round, due;
};

enum stream_state { STREAM_GOES_ON, STREAM_HAS_ENDED, STREAM_IS_BAD };

/* Read from FD once. */
enum stream_state read_stream(struct stream *stream, int fd, struct problem *problem);

#define MAX_ID_FIELDS 6

/* Fill in what another record would end with if it came with SAMPLE, and return the size of that. */
size_t copy_id(const struct stream *stream, const struct event *sample, u64 id[MAX_ID_FIELDS]);

/* Forget what has been read. */
void clear_stream(struct stream *stream);

/* The same, after visiting what has been held back. */
void end_stream(struct stream *stream);

#endif
