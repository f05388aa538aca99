/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Make tables for the pages of a running process in which walks have missed a rule. */
#ifndef LIVE_ANSWER_H
#define LIVE_ANSWER_H

#include "elf/object.h"
#include "live/snapshot.h"

/* What STACKTRACE_LEND_CODE takes.  The table follows the checks. */
struct page_record {
	u64 page;
	u64 nr_checks;
	struct stacktrace_check checks[];
};

typedef void record_taker(const struct page_record *record, size_t size, void *context);

/* Of OBJECT, only the architecture matters, which must have an instruction set. */
void answer_misses(const struct object *object, struct snapshot *snapshot, const struct stacktrace_miss *misses,
		   size_t count, record_taker *take, void *context);

#endif
