/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The misses of one process, and which of them its next job gets. */
#ifndef LEND_BACKLOG_H
#define LEND_BACKLOG_H

#include "lend/code-parser.h"

#define MOST_MISSES_KEPT 512

/* The newest is the last.  Zero the count to begin with. */
struct backlog {
	size_t count;
	struct stacktrace_miss misses[MOST_MISSES_KEPT];
	u8 stages[MOST_MISSES_KEPT];
	u8 repeats[MOST_MISSES_KEPT];	/* In how many readings each has come while it was waiting. */
};

void keep_miss(struct backlog *backlog, const struct stacktrace_miss *miss);
bool has_waiting(const struct backlog *backlog);

/* Choose the misses for a job.  Return whether one is of the runtime. */
bool take_in_hand(struct backlog *backlog);

/* A question with those, which is to be freed.  Its runtime and its wish for names are zero. */
struct question *make_question(const struct backlog *backlog);

/* After the job, however that has gone. */
void put_down(struct backlog *backlog);

#endif
