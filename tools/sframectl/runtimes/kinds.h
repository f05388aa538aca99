/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What each runtime's file provides, and what it can use. */
#ifndef RUNTIMES_KINDS_H
#define RUNTIMES_KINDS_H

#include "runtimes/image.h"
#include "runtimes/runtime.h"

/* For each part of a name; a longer one is cut. */
#define LONGEST_NAME 512

struct runtime_kind {
	const char *symbol;	/* Only this runtime's file defines it. */

	/* Fill in all of RUNTIME but the salt, the state and the kind, and return the state. */
	enum runtime_state (*describe)(struct runtime *runtime, const struct image *image, u64 thread_pointer,
				       struct problem *problem);

	/* Add the lines for FUNCTION, whose name is NAME; or none, if it has gone. */
	void (*name)(const struct runtime *runtime, struct snapshot *memory, u64 function, u64 name, name_list *names);

	/* NULL, or as guide_to_page(). */
	void (*guide)(const struct runtime *runtime, struct snapshot *memory, struct page_guide *guide, name_list *names);
};

extern const struct runtime_kind cpython, hotspot, php;

#define PATH(mask, ...) \
	(struct stacktrace_path){ ARRAY_SIZE(((const s32[]){ __VA_ARGS__ })), { __VA_ARGS__ }, mask }
#define WHOLE_WORD (~0ULL)

/* The word that a walk puts into a chain for FUNCTION, or 0. */
u64 name_of_function(const struct runtime *runtime, struct snapshot *memory, u64 function);

void add_name(name_list *names, u64 start, u32 size, const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Say that a runtime gets only native frames, and why. */
enum runtime_state not_known(struct problem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
