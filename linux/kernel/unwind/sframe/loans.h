/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tables that are lent for a file, and those who lend them.
 */
#ifndef _SFRAME_LOANS_H
#define _SFRAME_LOANS_H

#include <linux/fsnotify_backend.h>
#include <linux/hashtable.h>
#include <linux/irq_work.h>
#include <uapi/linux/stacktrace.h>

#include "resident.h"

/* These bound the search for a file's table, which can run in NMI. */
#define SFRAME_MAX_LENDERS	16
#define SFRAME_MAX_LOANS	65536
#define SFRAME_LOAN_HASH_BITS	12

/**
 * struct sframe_lent_table - a table in kernel memory; none of it ever changes
 * @rcu:         for freeing it
 * @resident:    how walks read it
 * @size:        of @bytes
 * @nr_segments: how many of the next two there are
 * @segments:    the parts of the file that it describes
 * @generations: the names that their rules are cached under
 * @bytes:       the table
 */
struct sframe_lent_table {
	struct rcu_head			rcu;
	struct sframe_resident_table	resident;
	size_t				size;
	unsigned int			nr_segments;
	struct stacktrace_segment	segments[STACKTRACE_MAX_SEGMENTS];
	u64				generations[STACKTRACE_MAX_SEGMENTS];
	u8				bytes[] __counted_by(size);
};

/**
 * struct sframe_loan - one state of a file, and the table that is lent for it
 * @hash_node:  in &sframe_lender.by_file, until the loan ends
 * @mapping:    the file's, which is the key
 * @inode:      the file's; it outlives the loan's end by an RCU grace period
 * @table:      NULL until the lender has one
 * @ticket:     never used twice
 * @mtime:      the file's, when the loan began
 * @size:       likewise
 * @is_spoiled: the file may have changed since; this is never cleared
 * @lender:     whose it is
 * @age_node:   in &sframe_lender.by_age, until the loan ends
 * @charge:     what it takes of the cap, in bytes
 * @mark:       holds the inode, without holding its mount, and counts the references
 * @rcu:        for freeing it
 */
struct sframe_loan {
	struct hlist_node		hash_node;
	struct address_space		*mapping;
	struct inode			*inode;
	struct sframe_lent_table __rcu	*table;
	u64				ticket;
	struct timespec64		mtime;
	loff_t				size;
	int				is_spoiled;
	struct sframe_lender		*lender;
	struct list_head		age_node;
	size_t				charge;
	struct fsnotify_mark		mark;
	struct rcu_head			rcu;
};

/**
 * struct sframe_lender - what a descriptor for lending stands for
 * @node:     in sframe_lenders, while the descriptor is open
 * @mutex:    lets one op run at a time
 * @lock:     for what follows, and for changes to @by_file; a loan can end outside any op
 * @by_age:   the loans, the longest unused first
 * @nr_loans: how many there are
 * @nr_lost:  loans that were lost while their file was mapped, and not yet read()
 * @wake:     wakes @readers from any context
 * @readers:  those who wait for @nr_lost
 * @group:    of the loans' marks; the lender is freed with it
 * @by_file:  the loans; walks search this under RCU
 */
struct sframe_lender {
	struct list_head	node;
	struct mutex		mutex;	/* Outside @lock. */
	spinlock_t		lock;	/* Innermost. */
	struct list_head	by_age;
	unsigned int		nr_loans;
	atomic64_t		nr_lost;
	struct irq_work		wake;
	wait_queue_head_t	readers;
	struct fsnotify_group	*group;
	DECLARE_HASHTABLE(by_file, SFRAME_LOAN_HASH_BITS);
};

extern struct list_head sframe_lenders;
extern int sysctl_stacktrace_setup_lent_kb;

/* Under RCU, or the lender's lock.  @mapping is only compared. */
static inline struct sframe_loan *sframe_loan_of(struct sframe_lender *lender,
						 const struct address_space *mapping)
{
	struct sframe_loan *loan;

	hash_for_each_possible_rcu(lender->by_file, loan, hash_node, (unsigned long)mapping,
				   lockdep_is_held(&lender->lock))
		if (loan->mapping == mapping)
			return loan;
	return NULL;
}

/* loans.c */
struct sframe_lender *sframe_make_lender(void);
void sframe_destroy_lender(struct sframe_lender *lender);
int sframe_begin_loan(struct sframe_lender *lender, struct inode *inode, u64 *ticket);
int sframe_reserve_room(struct sframe_lender *lender, struct inode *inode, size_t size);
void sframe_release_room(size_t size);
int sframe_fill_loan(struct sframe_lender *lender, struct inode *inode, u64 ticket,
		     struct sframe_lent_table *table);

#endif /* _SFRAME_LOANS_H */
