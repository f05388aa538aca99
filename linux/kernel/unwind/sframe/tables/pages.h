/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tables that are lent for a page of one process, and the misses that ask for them.  See pages.c.
 */
#ifndef _SFRAME_PAGES_H
#define _SFRAME_PAGES_H

#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/user_namespace.h>
#include <linux/wait.h>
#include <uapi/linux/stacktrace.h>

#include "copy.h"

#define SFRAME_PAGE_HASH_BITS	12
#define SFRAME_PAGE_BLOCKS	(STACKTRACE_CODE_PAGE / STACKTRACE_CODE_BLOCK)

/**
 * struct sframe_page - a page of code, and a table for it; only @is_used ever changes
 * @node:    in sframe_pages
 * @mm:      whose it is.  The owner keeps that from being reused.
 * @start:   its address, where the table would have to lie
 * @copy:    the table
 * @checks:  what the table's rules rest on, in the order of the blocks
 * @is_used: a walk has used it, since its owner last cleared this
 * @first:   for each block and for the end, how many checks come before it
 */
struct sframe_page {
	struct hlist_node	node;
	struct mm_struct	*mm;
	unsigned long		start;
	struct sframe_copy	*copy;
	struct stacktrace_check	*checks;
	bool			is_used;
	u16			first[SFRAME_PAGE_BLOCKS + 1];
};

/**
 * struct sframe_miss - an address for which a walk has found no such table
 * @round:   the value of sframe_miss_round when that last happened
 * @addr:    as in &struct stacktrace_miss
 * @caller:  likewise
 * @thread:  its number in the initial namespace
 * @flags:   as in &struct stacktrace_miss
 */
struct sframe_miss {
	unsigned long	round;
	unsigned long	addr;
	unsigned long	caller;
	pid_t		thread;
	u32		flags;
};

extern DECLARE_HASHTABLE(sframe_pages, SFRAME_PAGE_HASH_BITS);
extern struct sframe_miss sframe_misses[STACKTRACE_MAX_MISSES];
extern atomic_long_t sframe_miss_round;
extern unsigned long sframe_last_missed_round;
extern wait_queue_head_t sframe_miss_readers;
extern struct irq_work sframe_miss_work;

static inline struct hlist_head *sframe_page_chain(const struct mm_struct *mm, unsigned long start)
{
	return &sframe_pages[hash_long((unsigned long)mm ^ start, SFRAME_PAGE_HASH_BITS)];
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

#endif /* _SFRAME_PAGES_H */
