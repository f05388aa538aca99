/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Make tables for the pages of a running process in which walks have missed a rule. */
#ifndef LIVE_ANSWER_H
#define LIVE_ANSWER_H

#include "elf/object.h"
#include "live/guide.h"

/* What STACKTRACE_LEND_CODE takes.  The scopes follow the checks, and the table those. */
struct page_record {
	u64 page;
	u32 nr_checks, nr_scopes;
	struct stacktrace_check checks[];
};

struct page_client {
	void (*guide)(struct page_guide *guide, void *context);		/* Can be NULL. */
	void (*take)(const struct page_record *record, size_t size, void *context);
	void *context;
};

static inline bool is_of_page(const struct stacktrace_miss *miss)
{
	return !(miss->flags & (STACKTRACE_MISS_RUNTIME | STACKTRACE_MISS_NAME));
}

/* Of OBJECT, only the architecture matters, which must have an instruction set.  All MISSES are of pages. */
void answer_misses(const struct object *object, struct snapshot *snapshot, const struct stacktrace_miss *misses,
		   size_t count, const struct page_client *client);

#endif
