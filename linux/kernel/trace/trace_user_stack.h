/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef _TRACE_USER_STACK_H
#define _TRACE_USER_STACK_H

#include <linux/errno.h>
#include <linux/unwind_deferred_types.h>

struct dentry;
struct trace_array;
struct trace_buffer;

/**
 * struct trace_user_stack - how an instance records user stacks
 * @depth: the most frames that userstacktrace records, or 0 for the default
 * @delay: userstacktrace_delay is on, and @work is ready
 * @work:  registered from the first use of that option until the instance goes
 *
 * @delay and @work change under trace_types_lock.
 */
struct trace_user_stack {
	unsigned int		depth;
	bool			delay;
	struct unwind_work	work;
};

#ifdef CONFIG_USER_STACKTRACE_SUPPORT

void ftrace_trace_userstack(struct trace_array *tr, struct trace_buffer *buffer,
			    unsigned int trace_ctx);
int trace_user_stack_set_delay(struct trace_array *tr, bool enabled);
void trace_user_stack_create_files(struct trace_array *tr, struct dentry *parent);
void trace_user_stack_release(struct trace_array *tr);

#else /* !CONFIG_USER_STACKTRACE_SUPPORT */

static inline void ftrace_trace_userstack(struct trace_array *tr, struct trace_buffer *buffer,
					  unsigned int trace_ctx) { }

static inline int trace_user_stack_set_delay(struct trace_array *tr, bool enabled)
{
	return -EOPNOTSUPP;
}

static inline void trace_user_stack_create_files(struct trace_array *tr, struct dentry *parent) { }
static inline void trace_user_stack_release(struct trace_array *tr) { }

#endif /* CONFIG_USER_STACKTRACE_SUPPORT */

#endif /* _TRACE_USER_STACK_H */
