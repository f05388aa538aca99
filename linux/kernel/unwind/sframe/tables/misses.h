/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The queues of misses, as lenders read them.  See misses.c.
 */
#ifndef _SFRAME_MISSES_H
#define _SFRAME_MISSES_H

#include <linux/cred.h>
#include <linux/jiffies.h>
#include <linux/user_namespace.h>
#include <linux/wait.h>

#include "notes.h"

/* A user's misses can crowd out only those in one queue. */
#define SFRAME_MISS_QUEUE_BITS	3
#define SFRAME_NR_MISS_QUEUES	BIT(SFRAME_MISS_QUEUE_BITS)
#define SFRAME_MISS_QUEUE_SIZE	(STACKTRACE_MAX_MISSES / SFRAME_NR_MISS_QUEUES)

/**
 * struct sframe_miss - what a walk has had to do without
 * @serial:  its number in the queue, from 1 on; this is written last
 * @addr:    as in &struct stacktrace_miss
 * @hint:    likewise
 * @flags:   likewise
 * @thread:  its number in the initial namespace
 * @process: likewise
 */
struct sframe_miss {
	unsigned long	serial;
	u64		addr;
	u64		hint;
	u32		flags;
	pid_t		thread;
	pid_t		process;
};

/**
 * struct sframe_miss_queue - a ring that any CPU adds to, and each lender reads for itself
 * @last:      the number of the newest miss
 * @last_read: that of the last one that some lender has read
 * @misses:    by their numbers
 */
struct sframe_miss_queue {
	atomic_long_t		last;
	unsigned long		last_read;
	struct sframe_miss	misses[SFRAME_MISS_QUEUE_SIZE];
};

extern struct sframe_miss_queue sframe_miss_queues[SFRAME_NR_MISS_QUEUES];
extern atomic_long_t sframe_miss_round;
extern unsigned long sframe_last_missed_round;
extern wait_queue_head_t sframe_miss_readers;
extern struct irq_work sframe_miss_work;

/* How many lenders have asked for the misses of names. */
extern atomic_t sframe_nr_namers;

/* A name that is in use is noted again in each of these, so that no loss is for good. */
static inline u32 sframe_name_period(void)
{
	return jiffies / HZ;
}

/* A user with subordinate ids is many users, but only within namespaces of their own. */
static inline kuid_t sframe_user_of(struct task_struct *task)
{
	const struct cred *cred;
	kuid_t user;

	guard(rcu)();
	cred = __task_cred(task);
	user = cred->uid;
	for (const struct user_namespace *ns = cred->user_ns; ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			user = ns->owner;
	return user;
}

#endif /* _SFRAME_MISSES_H */
