// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The SFrame method of the user unwinder, which makes the deferred walk.
 *
 * The unwinder records a frame and then asks for the next.  The walker records
 * frames itself, since it can take a whole run at once.  So each call begins
 * at the trace's last entry, and may add more before it returns the next frame.
 *
 * Context: the task's own, where it holds no mmap lock.
 */
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>

#include "current.h"
#include "method.h"

/*
 * No signal can end an exiting task's wait for a page.  One in exec has killed
 * whichever thread might supply the page, and holds a mutex that others want.
 */
static bool may_wait_for_pages(void)
{
	return !(current->flags & (PF_SIGNALED | PF_POSTCOREDUMP)) && !pagefault_disabled() &&
	       !mutex_is_locked(&current->signal->cred_guard_mutex);
}

static void show_frame(const struct sframe_walk *walk, struct unwind_user_state *state)
{
	state->ip = walk->frame.pc;
	state->sp = walk->frame.sp;
	state->fp = walk->frame.fp;
}

/* Return false if the method is turned off, or the task is not running 64-bit code. */
bool sframe_method_start(struct sframe_method *method, struct unwind_user_state *state)
{
	struct unwind_stacktrace *trace = method->trace;
	struct sframe_sprint sprint __uninitialized;
	struct pt_regs *regs = current_pt_regs();

	if (!sframe_can_walk(regs))
		return false;

	state->done = sframe_try_sprint(&sprint, &method->memory, regs, trace->entries,
					method->max_entries);
	trace->nr = sprint.nr;
	method->has_walk = !state->done;
	method->goes_on = true;
	if (method->has_walk) {
		sframe_prepare_walk(&method->walk, &sprint, regs, SFRAME_MAX_BUDGET,
				    may_wait_for_pages());
		show_frame(&method->walk, state);
	}
	return true;
}

static __always_inline void advance(struct sframe_method *method)
{
	guard(pagefault)();
	method->goes_on = sframe_advance(&method->walk, method->trace->entries,
					 method->max_entries);
	method->trace->nr = method->walk.nr;
}

/* Failure is final: the walker has tried the frame pointer, without risking a fault. */
int sframe_method_next(struct sframe_method *method, struct unwind_user_state *state)
{
	advance(method);
	if (!method->goes_on)
		return -EINVAL;
	show_frame(&method->walk, state);
	state->topmost = false;
	return 0;
}

/* Called at the end of every walk, whichever method has made it. */
void sframe_method_finish(struct sframe_method *method, const struct unwind_user_state *state)
{
	struct unwind_stacktrace *trace = method->trace;

	if (state->available_types & UNWIND_USER_TYPE_SFRAME) {
		if (!method->has_walk)
			return;
		/* The trace is full, and one more step tells whether it is complete too. */
		if (method->goes_on)
			advance(method);
		sframe_finish_walk(&method->walk, trace->entries);
		return;
	}

#ifndef CONFIG_HAVE_UNWIND_USER_FP
	/* The unwinder has no other method here, but the architecture has a walker. */
	if (trace->nr && current->mm)
		trace->nr = stack_trace_save_user(trace->entries, method->max_entries);
#endif
}
