/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find the interpreter in a running process, and name its functions.  The process's memory is hostile input. */
#ifndef RUNTIMES_RUNTIME_H
#define RUNTIMES_RUNTIME_H

#include "live/guide.h"
#include "util/problem.h"

enum runtime_state {
	RUNTIME_UNSOUGHT,
	RUNTIME_NONE,		/* Or one that we do not know. */
	RUNTIME_STARTING,
	RUNTIME_FOUND,
};

/* What one parser hands on to the next for the same process.  The lender sets the salt, and reads only the first two. */
struct runtime {
	u32 state;
	struct stacktrace_runtime lent;
	u32 kind;
	u64 layout[48];		/* For the file that knows that kind. */
};

/* A line of a perf map, which is followed by its text.  Those of one function come together. */
struct name_head {
	u64 start;
	u32 size;
	u32 length;
};

typedef VECTOR(u8) name_list;

/* IMAGES are where the process's files begin.  Of one that we do not know, PROBLEM says so. */
void seek_runtime(struct runtime *runtime, struct snapshot *memory, const u64 *images, size_t nr_images,
		  u64 thread_pointer, struct problem *problem);

/* Add the names that MISSES ask for.  MEMORY is read twice, and is empty afterwards. */
void name_misses(const struct runtime *runtime, struct snapshot *memory, const struct stacktrace_miss *misses,
		 size_t count, name_list *names);

/* Fill in GUIDE, if the runtime has compiled its page.  It gets scopes only if there are NAMES to add them to. */
void guide_to_page(const struct runtime *runtime, struct snapshot *memory, struct page_guide *guide, name_list *names);

#endif
