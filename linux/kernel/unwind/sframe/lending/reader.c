// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The op that reads the walks' misses.  Walks note only those that some lender has asked for.
 */
#include <linux/pid_namespace.h>

#include "loans.h"

/* Regions say whether they are watched, so they have to be found anew. */
static void count_watchers(int more)
{
	atomic_add(more, &sframe_nr_watchers);
	sframe_next_epoch();
}

/* Return false if @miss is not for @lender, or is of a task that the caller cannot see. */
static bool describe(const struct sframe_lender *lender, const struct sframe_miss *miss,
		     struct stacktrace_miss *out)
{
	struct task_struct *task;

	guard(rcu)();
	task = pid_task(find_pid_ns(READ_ONCE(miss->thread), &init_pid_ns), PIDTYPE_PID) ?:
	       pid_task(find_pid_ns(READ_ONCE(miss->process), &init_pid_ns), PIDTYPE_PID);
	if (!task)
		return false;
	*out = (struct stacktrace_miss){
		.addr	= READ_ONCE(miss->addr),
		.hint	= READ_ONCE(miss->hint),
		.pid	= task_tgid_vnr(task),
		.thread	= task_pid_vnr(task),
		.user	= from_kuid_munged(current_user_ns(), sframe_user_of(task)),
		.flags	= READ_ONCE(miss->flags),
	};
	return out->pid && (lender->wants_names || !(out->flags & ~STACKTRACE_MISS_RETURN));
}

/* Return how many misses there are at @misses now, of which there were @count. */
static long read_queue(struct sframe_lender *lender, unsigned int nr,
		       struct stacktrace_miss __user *misses, long count, unsigned long room)
{
	struct sframe_miss_queue *queue = &sframe_miss_queues[nr];
	const unsigned long last = atomic_long_read(&queue->last);
	unsigned long done = last - min(last - lender->last_read[nr], SFRAME_MISS_QUEUE_SIZE);

	for (; done < last; done++) {
		const struct sframe_miss *miss = &queue->misses[done % SFRAME_MISS_QUEUE_SIZE];
		/* Pairs with the release in enqueue() of tables/misses.c. */
		const unsigned long serial = smp_load_acquire(&miss->serial);
		struct stacktrace_miss out;

		/* It is still being written. */
		if (serial <= done)
			break;
		if (serial == done + 1 && count < room && describe(lender, miss, &out) &&
		    copy_to_user(&misses[count++], &out, sizeof(out)))
			return -EFAULT;
	}
	lender->last_read[nr] = done;
	WRITE_ONCE(queue->last_read, done);
	return count;
}

/* Return how many misses there have been since the last call.  Those beyond @room are lost. */
long sframe_read_misses(struct sframe_lender *lender, struct stacktrace_miss __user *misses,
			unsigned long room, bool wants_names)
{
	long count = 0;
	bool is_first;

	if (!checkpoint_restore_ns_capable(&init_user_ns))
		return -EPERM;

	guard(mutex)(&lender->mutex);
	is_first = !lender->miss_round;
	WRITE_ONCE(lender->miss_round, atomic_long_inc_return(&sframe_miss_round));
	for (unsigned int nr = 0; nr < SFRAME_NR_MISS_QUEUES && count >= 0; nr++)
		count = read_queue(lender, nr, misses, count, is_first ? 0 : room);
	if (is_first)
		count_watchers(1);
	atomic_add(wants_names - lender->wants_names, &sframe_nr_namers);
	lender->wants_names = wants_names;
	return count;
}

bool sframe_has_misses(const struct sframe_lender *lender)
{
	unsigned long since = READ_ONCE(lender->miss_round);

	return since && READ_ONCE(sframe_last_missed_round) >= since;
}

void sframe_stop_reading(struct sframe_lender *lender)
{
	atomic_sub(lender->wants_names, &sframe_nr_namers);
	if (lender->miss_round)
		count_watchers(-1);
}
