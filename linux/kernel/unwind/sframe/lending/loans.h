/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tables that are lent, and those who lend them.
 */
#ifndef _SFRAME_LOANS_H
#define _SFRAME_LOANS_H

#include <linux/fsnotify_backend.h>
#include <linux/irq_work.h>
#include <uapi/linux/stacktrace.h>

#include "../tables/files.h"
#include "../tables/misses.h"
#include "../tables/pages.h"

/* These bound the search for a file's table, which can run in NMI. */
#define SFRAME_MAX_LENDERS	16
#define SFRAME_MAX_FILE_LOANS	64
#define SFRAME_MAX_LOANS	65536

/* What a loan or a table has taken: @size of the limit, and @weight of @share unless NULL. */
struct sframe_charge {
	struct sframe_share	*share;
	size_t			size;
	size_t			weight;
};

/**
 * struct sframe_loan - one state of a file, and a table that is lent for it
 * @file:         those two, as walks see them.  It is listed until the loan ends, and
 *                has no copy until the lender has a table, which another can replace.
 * @inode:        the file's; it outlives the loan's end by an RCU grace period
 * @offset:       of the code that it was begun for.  An archive has a loan for each library.
 * @ticket:       never used twice
 * @lender:       whose it is
 * @age_node:     in &sframe_lender.by_age, until the loan ends
 * @charge:       what it takes of the limits, without its table
 * @table_charge: what that takes
 * @mark:         keeps the inode, but not its mount, and counts the references
 * @rcu:          for freeing it
 */
struct sframe_loan {
	struct sframe_file	file;
	struct inode		*inode;
	u64			offset;
	u64			ticket;
	struct sframe_lender	*lender;
	struct list_head	age_node;
	struct sframe_charge	charge;
	struct sframe_charge	table_charge;
	struct fsnotify_mark	mark;
	struct rcu_head		rcu;
};

/**
 * struct sframe_lender - what a descriptor for lending stands for
 * @mutex:       lets one op on files or misses run at a time
 * @lock:        for what follows, and for its loans' files; a loan can end outside any op
 * @by_age:      the loans for files, the longest unused first
 * @nr_loans:    how many there are
 * @nr_tables:   how many of them have a table
 * @size:        what they all take of the limit
 * @nr_lost:     loans that were lost while their file was mapped, and not yet read()
 * @wake:        wakes @readers from any context
 * @readers:     those who wait for @nr_lost
 * @group:       of the loans' marks; the lender is freed with it
 * @miss_round:  the first round whose misses it has not read; 0 if it has never asked
 * @last_read:   the number of the last miss that it has read, in each queue
 * @wants_names: it has asked for the misses of names
 * @nr_pages:    how many tables it has lent for pages; see code.c for its lock
 * @idle_work:   ends those that are not used
 */
struct sframe_lender {
	struct mutex		mutex;	/* Outside @lock. */
	spinlock_t		lock;	/* Outside that of the files. */
	struct list_head	by_age;
	unsigned int		nr_loans;
	unsigned int		nr_tables;
	size_t			size;
	atomic64_t		nr_lost;
	struct irq_work		wake;
	wait_queue_head_t	readers;
	struct fsnotify_group	*group;
	unsigned long		miss_round;
	unsigned long		last_read[SFRAME_NR_MISS_QUEUES];
	bool			wants_names;
	unsigned int		nr_pages;
	struct delayed_work	idle_work;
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

/* loans.c; all but the first two need the lender's mutex. */
struct sframe_lender *sframe_make_lender(void);
void sframe_destroy_lender(struct sframe_lender *lender);
int sframe_needs_loan(struct sframe_lender *lender, const struct sframe_file_text *text);
int sframe_begin_loan(struct sframe_lender *lender, const struct sframe_file_text *text,
		      struct sframe_share *share, u64 *ticket);
int sframe_charge_table(struct sframe_lender *lender, struct inode *inode, u64 ticket,
			struct sframe_charge *charge);
int sframe_fill_loan(struct sframe_lender *lender, struct inode *inode, u64 ticket,
		     struct sframe_copy *copy, const struct sframe_charge *charge,
		     bool may_replace);

/* lender.c */
struct mm_struct *sframe_get_mm_of(pid_t pid, kuid_t *user);

static_assert(sizeof(struct stacktrace_loan) == STACKTRACE_LOAN_SIZE_VER0);
static_assert(sizeof(struct stacktrace_mapping) == STACKTRACE_MAPPING_SIZE_VER0);
static_assert(sizeof(struct stacktrace_code) == STACKTRACE_CODE_SIZE_VER0);
static_assert(sizeof(struct stacktrace_runtime) == STACKTRACE_RUNTIME_SIZE_VER0);

/* Copy in one of those, none of which has grown yet.  The caller's has @size bytes. */
static __always_inline int sframe_read_desc(void *desc, size_t least, const void __user *udesc,
					    size_t size)
{
	if (size < least || size > PAGE_SIZE)
		return -EINVAL;
	return copy_struct_from_user(desc, least, udesc, size);
}

/* reader.c */
long sframe_read_misses(struct sframe_lender *lender, struct stacktrace_miss __user *misses,
			unsigned long room, bool wants_names);
bool sframe_has_misses(const struct sframe_lender *lender);
void sframe_stop_reading(struct sframe_lender *lender);

/* code.c */
int sframe_lend_runtime(struct sframe_lender *lender, const void __user *udesc, size_t size);
int sframe_lend_code(struct sframe_lender *lender, const void __user *udesc, size_t size);
void sframe_end_idle_pages(struct work_struct *work);
void sframe_end_code_loans(struct sframe_lender *lender);

/* shares.c */
void sframe_free_shares(void);
struct sframe_share *sframe_share_of(kuid_t user);
struct sframe_charge sframe_loan_charge(struct sframe_share *share);
int sframe_try_charge(const struct sframe_charge *charge);
void sframe_uncharge(const struct sframe_charge *charge);
bool sframe_may_have_idle_loans(const struct sframe_share *share);
void sframe_note_no_idle_loans(struct sframe_share *share);

#endif /* _SFRAME_LOANS_H */
