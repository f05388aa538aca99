// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * User stacks in the trace: after each event (userstacktrace), or a cookie after
 * each event and one stack on the way back to user space (userstacktrace_delay).
 */
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/stacktrace_setup.h>
#include <linux/unwind_deferred.h>

#include "trace.h"
#include "trace_output.h"

#define DEFAULT_DEPTH	128
#define MAX_DEPTH	256

/* Walking a stack can itself cause events.  Those get no stack while @busy. */
struct walk_buffer {
	bool		busy;
	unsigned long	frames[MAX_DEPTH];
};

static DEFINE_PER_CPU(struct walk_buffer, walk_buffer);

static unsigned int depth_of(struct trace_array *tr)
{
	return READ_ONCE(tr->user_stack.depth) ?: DEFAULT_DEPTH;
}

/* Not every architecture's own walker is safe in NMI. */
static unsigned int walk_now(unsigned long *frames, unsigned int depth)
{
	if (in_nmi())
		return sframe_unwind_user_nofault(task_pt_regs(current), frames, depth);
	return stack_trace_save_user(frames, depth);
}

static void record_stack(struct trace_array *tr, struct trace_buffer *buffer,
			 unsigned int trace_ctx)
{
	unsigned long *frames = this_cpu_ptr(walk_buffer.frames);
	unsigned int nr = walk_now(frames, depth_of(tr));
	struct ring_buffer_event *event;
	struct userstack_entry *entry;
	size_t size;

	/* Older readers take eight frames, or up to a zero, whatever the size says. */
	size = struct_size(entry, caller, max(nr, FTRACE_STACK_ENTRIES));
	event = __trace_buffer_lock_reserve(buffer, TRACE_USER_STACK, size, trace_ctx);
	if (!event)
		return;

	entry = ring_buffer_event_data(event);
	memset((void *)entry + sizeof(*entry), 0, FTRACE_STACK_ENTRIES * sizeof(long));
	entry->tgid = current->tgid;
	entry->size = nr;
	memcpy(entry->caller, frames, flex_array_size(entry, caller, nr));
	__buffer_unlock_commit(buffer, event);
}

/* Return false if this task will not go back to user space. */
static bool record_cookie(struct trace_array *tr, struct trace_buffer *buffer,
			  unsigned int trace_ctx)
{
	struct userstack_cookie_entry *entry;
	struct ring_buffer_event *event;
	u64 cookie;

	if (unwind_deferred_request(&tr->user_stack.work, &cookie) < 0)
		return false;

	event = __trace_buffer_lock_reserve(buffer, TRACE_USER_STACK_COOKIE, sizeof(*entry),
					    trace_ctx);
	if (event) {
		entry = ring_buffer_event_data(event);
		entry->cookie = cookie;
		__buffer_unlock_commit(buffer, event);
	}
	return true;
}

/* Record what @tr's options ask for, after the event that was just committed. */
void ftrace_trace_userstack(struct trace_array *tr, struct trace_buffer *buffer,
			    unsigned int trace_ctx)
{
	bool now = tr->trace_flags & TRACE_ITER(USERSTACKTRACE);

	if (!now && !READ_ONCE(tr->user_stack.delay))
		return;

	guard(preempt)();
	if (this_cpu_read(walk_buffer.busy))
		return;
	this_cpu_write(walk_buffer.busy, true);
	barrier();

	/* Pairs with the release in trace_user_stack_set_delay(). */
	if (smp_load_acquire(&tr->user_stack.delay) && !record_cookie(tr, buffer, trace_ctx))
		now |= is_user_task(current) && current->mm;
	if (now)
		record_stack(tr, buffer, trace_ctx);

	barrier();
	this_cpu_write(walk_buffer.busy, false);
}

static void record_delayed_stack(struct unwind_work *work, struct unwind_stacktrace *trace,
				 u64 cookie)
{
	struct trace_array *tr = container_of(work, struct trace_array, user_stack.work);
	struct userstack_delayed_entry *entry;
	struct ring_buffer_event *event;
	struct trace_buffer *buffer;
	unsigned int nr;

	/* A snapshot can swap the buffer. */
	guard(preempt)();
	buffer = tr->array_buffer.buffer;
	nr = min(trace->nr, (ring_buffer_max_event_size(buffer) - sizeof(*entry)) / sizeof(long));
	event = __trace_buffer_lock_reserve(buffer, TRACE_USER_STACK_DELAYED,
					    struct_size(entry, caller, nr), tracing_gen_ctx_dec());
	if (!event)
		return;

	entry = ring_buffer_event_data(event);
	entry->cookie = cookie;
	entry->tgid = current->tgid;
	entry->size = nr;
	memcpy(entry->caller, trace->entries, flex_array_size(entry, caller, nr));
	__buffer_unlock_commit(buffer, event);
}

/* Cookies that were recorded still get their stacks once the option is off. */
int trace_user_stack_set_delay(struct trace_array *tr, bool enabled)
{
	struct trace_user_stack *stack = &tr->user_stack;

	if (enabled == stack->delay)
		return 0;
	if (!stack->work.func) {
		int err = unwind_deferred_init(&stack->work, record_delayed_stack);

		if (err)
			return err;
	}

	if (enabled)
		unwind_deferred_add_tracer();
	else
		unwind_deferred_remove_tracer();
	/* Pairs with the acquire in ftrace_trace_userstack(). */
	smp_store_release(&stack->delay, enabled);
	return 0;
}

/* The option is off already, but an event may not have seen that yet. */
void trace_user_stack_release(struct trace_array *tr)
{
	if (tr->user_stack.work.func) {
		synchronize_rcu();
		unwind_deferred_cancel(&tr->user_stack.work);
	}
}

static ssize_t depth_read(struct file *file, char __user *ubuf, size_t count, loff_t *ppos)
{
	char text[16];
	int len = scnprintf(text, sizeof(text), "%u\n", depth_of(file->private_data));

	return simple_read_from_buffer(ubuf, count, ppos, text, len);
}

static ssize_t depth_write(struct file *file, const char __user *ubuf, size_t count, loff_t *ppos)
{
	struct trace_array *tr = file->private_data;
	unsigned int depth;
	int err;

	err = kstrtouint_from_user(ubuf, count, 10, &depth);
	if (err)
		return err;
	if (!depth || depth > MAX_DEPTH)
		return -EINVAL;

	WRITE_ONCE(tr->user_stack.depth, depth);
	return count;
}

static const struct file_operations depth_fops = {
	.open		= tracing_open_generic_tr,
	.read		= depth_read,
	.write		= depth_write,
	.release	= tracing_release_generic_tr,
	.llseek		= default_llseek,
};

void trace_user_stack_create_files(struct trace_array *tr, struct dentry *parent)
{
	trace_create_file("userstacktrace_depth", TRACE_MODE_WRITE, parent, tr, &depth_fops);
}

static enum print_line_t print_cookie(struct trace_iterator *iter, int flags,
				      struct trace_event *event)
{
	const struct userstack_cookie_entry *entry = (void *)iter->ent;

	trace_seq_printf(&iter->seq, "<user stack delayed> cookie=%llx\n", entry->cookie);
	return trace_handle_return(&iter->seq);
}

static enum print_line_t print_delayed_stack(struct trace_iterator *iter, int flags,
					     struct trace_event *event)
{
	const struct userstack_delayed_entry *entry = (void *)iter->ent;

	trace_seq_printf(&iter->seq, "<user stack trace> cookie=%llx\n", entry->cookie);
	return trace_print_user_frames(iter, flags, entry->tgid, entry->caller, entry->size);
}

static struct trace_event_functions cookie_functions = { .trace = print_cookie };
static struct trace_event_functions delayed_functions = { .trace = print_delayed_stack };

static struct trace_event printers[] = {
	{ .type = TRACE_USER_STACK_COOKIE, .funcs = &cookie_functions },
	{ .type = TRACE_USER_STACK_DELAYED, .funcs = &delayed_functions },
};

static int __init trace_user_stack_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(printers); i++)
		WARN_ON_ONCE(!register_trace_event(&printers[i]));
	return 0;
}
early_initcall(trace_user_stack_init);
