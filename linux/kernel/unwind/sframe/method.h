/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The SFrame method of the user unwinder.
 */
#ifndef _SFRAME_METHOD_H
#define _SFRAME_METHOD_H

#include <linux/errno.h>
#include <linux/unwind_user_types.h>

#ifdef CONFIG_STACKTRACE_SETUP
#include "state.h"

/**
 * struct sframe_method - a deferred walk; the unwinder sets only the first two
 * @trace:       what it is recording
 * @max_entries: the room in that, at least 1
 * @memory:      for @walk
 * @walk:        the walk, if @has_walk
 * @has_walk:    the first sprint has not been all of it
 * @goes_on:     @walk has reached a frame that it has yet to record
 */
struct sframe_method {
	struct unwind_stacktrace	*trace;
	unsigned int			max_entries;
	struct sframe_memory		memory;
	struct sframe_walk		walk;
	bool				has_walk;
	bool				goes_on;
};

bool sframe_method_start(struct sframe_method *method, struct unwind_user_state *state);
int sframe_method_next(struct sframe_method *method, struct unwind_user_state *state);
void sframe_method_finish(struct sframe_method *method, const struct unwind_user_state *state);
#else
struct sframe_method {
	struct unwind_stacktrace	*trace;
	unsigned int			max_entries;
};

static inline bool sframe_method_start(struct sframe_method *method,
				       struct unwind_user_state *state)
{
	return false;
}

static inline int sframe_method_next(struct sframe_method *method, struct unwind_user_state *state)
{
	return -EINVAL;
}

static inline void sframe_method_finish(struct sframe_method *method,
					const struct unwind_user_state *state)
{
}
#endif

#endif /* _SFRAME_METHOD_H */
