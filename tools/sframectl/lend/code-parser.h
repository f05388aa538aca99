/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The parser's side of a job for a running process. */
#ifndef LEND_CODE_PARSER_H
#define LEND_CODE_PARSER_H

#include "runtimes/runtime.h"

/* The misses of pages come first. */
struct question {
	struct runtime runtime;		/* It is to be sought if its state says so. */
	u64 thread_pointer;
	u32 wants_names;
	u32 nr_of_pages, count;
	struct stacktrace_miss misses[];
};

/* Read a question from the job, and answer that. */
bool parse_misses(int input, int output, struct problem *problem);

#endif
