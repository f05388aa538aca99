/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Receive the kernel's walks of one thread, as perf does. */
#ifndef WALKS_H
#define WALKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define WALK_MAX 600

struct walk {
	size_t depth;
	uint64_t frames[WALK_MAX];	/* The first is where the thread is. */

	/* From the tracepoint.  If that did not fire, END is "unnamed". */
	const char *end;
	unsigned int guesses, cached;
};

struct walk_source {
	int trigger, tracepoint, at_once;
	bool deferred;
	void *ring;
};

/*
 * Walk at the time of the event too, and give those frames; END and GUESSES stay
 * the deferred walk's.  The environment variable WALK_AT_ONCE sets this.  Its value
 * "only" is for a kernel that defers no walk, where every END is "unnamed".
 */
extern bool walks_at_once, walks_only_at_once;

/* Walk whenever THREAD, 0 for this one, hits the tracepoint TRIGGER, as in "sched/sched_switch". */
struct walk_source open_walks(pid_t thread, const char *trigger);

/* The same with one event alone, as a profiler would have. */
struct walk_source open_bare_walks(pid_t thread, const char *trigger, bool deferred);
void close_walks(const struct walk_source *source);

/* Take the latest walk, and drop those before it.  Return false if there was none. */
bool take_walk(const struct walk_source *source, struct walk *walk);

#endif
