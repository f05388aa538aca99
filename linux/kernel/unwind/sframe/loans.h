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

#include "lending.h"
#include "resident.h"
#include "shares.h"

/* These bound the search for a file's table, which can run in NMI. */
#define SFRAME_MAX_LENDERS	16
#define SFRAME_MAX_FILE_LOANS	64
#define SFRAME_LOAN_HASH_BITS	12

/**
 * struct sframe_lent_table - a table in kernel memory; none of it ever changes
 * @rcu:         for freeing it
 * @charge:      what it takes of the limits
 * @resident:    how walks read it
 * @size:        of @bytes
 * @nr_segments: how many of the next two there are
 * @segments:    the parts of the file that it describes
 * @generations: the names that their rules are cached under; the first names the table too
 * @bytes:       the table
 */
struct sframe_lent_table {
	struct rcu_head			rcu;
	struct sframe_charge		charge;
	struct sframe_resident_table	resident;
	size_t				size;
	unsigned int			nr_segments;
	struct stacktrace_segment	segments[STACKTRACE_MAX_SEGMENTS];
	u64				generations[STACKTRACE_MAX_SEGMENTS];
	u8				bytes[] __counted_by(size);
};

/**
 * struct sframe_loan - one state of a file, and a table that is lent for it
 * @hash_node:  in &sframe_lender.by_file, until the loan ends
 * @mapping:    the file's, which is the key
 * @inode:      the file's; it outlives the loan's end by an RCU grace period
 * @offset:     of the code that it was begun for.  An archive has a loan for each library.
 * @table:      NULL until the lender has one, which another can replace
 * @ticket:     never used twice
 * @mtime:      the file's, when the loan began
 * @size:       likewise
 * @is_spoiled: the file may have changed since; this is never cleared
 * @lender:     whose it is
 * @age_node:   in &sframe_lender.by_age, until the loan ends
 * @charge:     what it takes of the limits, without its table
 * @mark:       holds the inode, without holding its mount, and counts the references
 * @rcu:        for freeing it
 */
struct sframe_loan {
	struct hlist_node		hash_node;
	struct address_space		*mapping;
	struct inode			*inode;
	u64				offset;
	struct sframe_lent_table __rcu	*table;
	u64				ticket;
	struct timespec64		mtime;
	loff_t				size;
	int				is_spoiled;
	struct sframe_lender		*lender;
	struct list_head		age_node;
	struct sframe_charge		charge;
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

/**
 * struct sframe_file_text - code in a file, for which a lender wants a loan
 * @inode: the one whose pages are mapped; the lender has a reference
 * @from:  the offset of the code
 * @to:    that of its end
 */
struct sframe_file_text {
	struct inode	*inode;
	u64		from;
	u64		to;
};

extern struct list_head sframe_lenders;

/* Return a file's first loan.  Under RCU, or the lender's lock.  @mapping is only compared. */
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

/* The same for its next one. */
static inline struct sframe_loan *sframe_next_loan(struct sframe_loan *loan)
{
	const struct address_space *mapping = loan->mapping;

	hlist_for_each_entry_continue_rcu(loan, hash_node)
		if (loan->mapping == mapping)
			return loan;
	return NULL;
}

/* Does @table, which can be NULL, describe anything between these offsets of its file? */
static inline bool sframe_describes(const struct sframe_lent_table *table, u64 from, u64 to)
{
	for (unsigned int nr = 0; table && nr < table->nr_segments; nr++) {
		const struct stacktrace_segment *segment = &table->segments[nr];

		if (segment->offset < to && from < segment->offset + segment->length)
			return true;
	}
	return false;
}

/* loans.c; all but the first two need the lender's mutex. */
struct sframe_lender *sframe_make_lender(void);
void sframe_destroy_lender(struct sframe_lender *lender);
int sframe_needs_loan(struct sframe_lender *lender, const struct sframe_file_text *text);
int sframe_begin_loan(struct sframe_lender *lender, const struct sframe_file_text *text,
		      struct sframe_share *share, u64 *ticket);
int sframe_charge_table(struct sframe_lender *lender, struct inode *inode, u64 ticket,
			struct sframe_charge *charge);
int sframe_fill_loan(struct sframe_lender *lender, struct inode *inode, u64 ticket,
		     struct sframe_lent_table *table, bool may_replace);

/* lent.c */
const struct sframe_lent_table *sframe_table_of_text(const struct sframe_lent_text *text,
						     struct sframe_loan **loan);

#endif /* _SFRAME_LOANS_H */
