// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The life of a loan: from before the lender reads a file until that changes or goes.
 *
 * A reference to the file would keep its file system mounted, so a loan has an
 * fsnotify mark instead, which unmounting and deleting take away.
 *
 * No one sign shows every change.  Writes are reported only once they are done,
 * and not at all for a memfd, so each use compares the time of modification too.
 * A store through a shared mapping need not move that time, so making such a
 * mapping counts as a change.  A spoiled loan is not used, and stays until the
 * lender meets its file again or needs the room.
 */
#include <linux/mm.h>
#include <linux/rculist.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "generation.h"
#include "lending.h"
#include "loans.h"

/* For the loan itself, its table's description, and the inode that it keeps in memory. */
#define LOAN_CHARGE	SZ_2K

int sysctl_stacktrace_setup_lent_kb __read_mostly = SZ_512M / SZ_1K;

static atomic_long_t total_charge;

static struct sframe_loan *loan_of_mark(struct fsnotify_mark *mark)
{
	return container_of(mark, struct sframe_loan, mark);
}

/* Safe in any context.  If nobody maps the file, the lender will hear of the next who does. */
static void spoil(struct sframe_loan *loan)
{
	if (xchg(&loan->is_spoiled, true) || !mapping_mapped(loan->mapping))
		return;
	atomic64_inc(&loan->lender->nr_lost);
	irq_work_queue(&loan->lender->wake);
}

/* Is the file as it was when @loan began?  Safe in any context. */
bool sframe_loan_holds(struct sframe_loan *loan)
{
	struct timespec64 mtime = inode_get_mtime(loan->inode);

	if (READ_ONCE(loan->is_spoiled))
		return false;
	if (timespec64_equal(&mtime, &loan->mtime) && i_size_read(loan->inode) == loan->size)
		return true;
	spoil(loan);
	return false;
}

/* The mapping at @addr is new.  Pairs with the barrier in watch_file(). */
void sframe_spoil_loans_if_writable(struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);
	struct sframe_lender *lender;

	if (!vma || !vma->vm_file || !vma_is_shared_maywrite(vma))
		return;
	smp_mb(); /* See above. */

	guard(rcu)();
	list_for_each_entry_rcu(lender, &sframe_lenders, node) {
		struct sframe_loan *loan = sframe_loan_of(lender, vma->vm_file->f_mapping);

		if (loan)
			spoil(loan);
	}
}

void sframe_release_room(size_t size)
{
	atomic_long_sub(size, &total_charge);
}

/* This must come before the mark lets go of the inode. */
static void unlist(struct sframe_loan *loan)
{
	lockdep_assert_held(&loan->lender->lock);
	hash_del_rcu(&loan->hash_node);
	sframe_forget_texts();
	list_del(&loan->age_node);
	loan->lender->nr_loans--;
	sframe_release_room(loan->charge);
}

/* Called with the lender's lock held, which it drops meanwhile. */
static void end_loan(struct sframe_lender *lender, struct sframe_loan *loan)
	__must_hold(&lender->lock)
{
	unlist(loan);
	fsnotify_get_mark(&loan->mark);
	spin_unlock(&lender->lock);
	fsnotify_destroy_mark(&loan->mark, lender->group);
	fsnotify_put_mark(&loan->mark);
	cond_resched();
	spin_lock(&lender->lock);
}

/* End the oldest loan that is of no use now, but not that of @keep. */
static bool end_idle_loan(struct sframe_lender *lender, const struct inode *keep)
{
	guard(spinlock)(&lender->lock);
	for (unsigned int left = lender->nr_loans; left && lender->nr_loans; left--) {
		struct sframe_loan *loan =
			list_first_entry(&lender->by_age, struct sframe_loan, age_node);

		if (loan->inode != keep &&
		    (READ_ONCE(loan->is_spoiled) || !mapping_mapped(loan->mapping))) {
			end_loan(lender, loan);
			return true;
		}
		list_move_tail(&loan->age_node, &lender->by_age);
		cond_resched_lock(&lender->lock);
	}
	return false;
}

/* Take @size bytes of the cap for @inode's loan, at the cost of @lender's idle ones. */
int sframe_reserve_room(struct sframe_lender *lender, struct inode *inode, size_t size)
{
	unsigned long cap = (unsigned long)READ_ONCE(sysctl_stacktrace_setup_lent_kb) * SZ_1K;

	if (size > cap)
		return -ENOSPC;
	while (atomic_long_add_return(size, &total_charge) > cap) {
		sframe_release_room(size);
		if (!end_idle_loan(lender, inode))
			return -ENOSPC;
	}
	return 0;
}

/* Return 1 if the file had a spoiled loan, 0 if it had none, or why its loan stays. */
static int clear_the_way(struct sframe_lender *lender, struct inode *inode)
{
	struct sframe_loan *loan;

	guard(spinlock)(&lender->lock);
	loan = sframe_loan_of(lender, inode->i_mapping);
	if (!loan)
		return 0;
	if (sframe_loan_holds(loan)) {
		list_move_tail(&loan->age_node, &lender->by_age);
		return -EEXIST;
	}
	if (mapping_writably_mapped(loan->mapping))
		return -ETXTBSY;
	end_loan(lender, loan);
	return 1;
}

/* The loan is listed first, since the mark can be taken away as soon as it is there. */
static int watch_file(struct sframe_lender *lender, struct sframe_loan *loan)
{
	int err;

	scoped_guard(spinlock, &lender->lock) {
		hash_add_rcu(lender->by_file, &loan->hash_node, (unsigned long)loan->mapping);
		list_add_tail(&loan->age_node, &lender->by_age);
		lender->nr_loans++;
	}

	/* Either this sees a new writable mapping, or that sees the loan. */
	smp_mb();
	err = mapping_writably_mapped(loan->mapping) ? -ETXTBSY :
	      fsnotify_add_inode_mark(&loan->mark, loan->inode, 0);
	if (err) {
		guard(spinlock)(&lender->lock);
		unlist(loan);
	}
	return err;
}

/**
 * sframe_begin_loan - note the state of a file, before the lender reads it
 * @lender: with its mutex held
 * @inode:  the one whose pages are mapped; the caller has a reference
 * @ticket: gets the name of the loan
 *
 * Return: 0, 1 if this replaces a spoiled loan, or a negative errno.
 */
int sframe_begin_loan(struct sframe_lender *lender, struct inode *inode, u64 *ticket)
{
	int result = clear_the_way(lender, inode), err;
	struct sframe_loan *loan;

	if (result < 0)
		return result;
	if (READ_ONCE(lender->nr_loans) >= SFRAME_MAX_LOANS && !end_idle_loan(lender, inode))
		return -ENOSPC;
	err = sframe_reserve_room(lender, inode, LOAN_CHARGE);
	if (err)
		return err;
	loan = kzalloc_obj(*loan, GFP_KERNEL_ACCOUNT);
	if (!loan) {
		sframe_release_room(LOAN_CHARGE);
		return -ENOMEM;
	}

	loan->lender = lender;
	loan->charge = LOAN_CHARGE;
	loan->inode = inode;
	loan->mapping = inode->i_mapping;
	loan->mtime = inode_get_mtime(inode);
	loan->size = i_size_read(inode);
	loan->ticket = sframe_new_generation();
	*ticket = loan->ticket;
	fsnotify_init_mark(&loan->mark, lender->group);
	loan->mark.mask = FS_MODIFY | FS_ATTRIB;

	err = watch_file(lender, loan);
	fsnotify_put_mark(&loan->mark);
	return err ?: result;
}

/* On success the loan takes over @table, and the room that was reserved for it. */
int sframe_fill_loan(struct sframe_lender *lender, struct inode *inode, u64 ticket,
		     struct sframe_lent_table *table)
{
	struct sframe_loan *loan;

	guard(spinlock)(&lender->lock);
	loan = sframe_loan_of(lender, inode->i_mapping);
	if (!loan || loan->ticket != ticket || !sframe_loan_holds(loan))
		return -ESTALE;
	if (rcu_access_pointer(loan->table))
		return -EEXIST;
	WRITE_ONCE(loan->charge, loan->charge + table->size);
	rcu_assign_pointer(loan->table, table);
	sframe_forget_texts();
	return 0;
}

static int file_has_changed(struct fsnotify_mark *mark, u32 mask, struct inode *inode,
			    struct inode *dir, const struct qstr *name, u32 cookie)
{
	if (mask & FS_MODIFY)
		spoil(loan_of_mark(mark));
	else
		sframe_loan_holds(loan_of_mark(mark));
	return 0;
}

/* A file can lose its marks while it is mapped: by another name, that was deleted first. */
static void mark_is_going(struct fsnotify_mark *mark, struct fsnotify_group *group)
{
	struct sframe_loan *loan = loan_of_mark(mark);

	guard(spinlock)(&loan->lender->lock);
	if (hash_hashed(&loan->hash_node)) {
		spoil(loan);
		unlist(loan);
	}
}

static void free_loan(struct fsnotify_mark *mark)
{
	struct sframe_loan *loan = loan_of_mark(mark);
	struct sframe_lent_table *table = rcu_dereference_protected(loan->table, true);

	kvfree_rcu(table, rcu);
	kfree_rcu(loan, rcu);
}

static void free_lender(struct fsnotify_group *group)
{
	struct sframe_lender *lender = group->private;

	irq_work_sync(&lender->wake);
	kvfree(lender);
}

static const struct fsnotify_ops loan_ops = {
	.handle_inode_event	= file_has_changed,
	.freeing_mark		= mark_is_going,
	.free_mark		= free_loan,
	.free_group_priv	= free_lender,
};

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct sframe_lender, wake)->readers);
}

struct sframe_lender *sframe_make_lender(void)
{
	struct sframe_lender *lender = kvzalloc_obj(*lender, GFP_KERNEL_ACCOUNT);
	struct fsnotify_group *group;

	if (!lender)
		return ERR_PTR(-ENOMEM);
	group = fsnotify_alloc_group(&loan_ops, FSNOTIFY_GROUP_USER);
	if (IS_ERR(group)) {
		kvfree(lender);
		return ERR_CAST(group);
	}

	mutex_init(&lender->mutex);
	spin_lock_init(&lender->lock);
	INIT_LIST_HEAD(&lender->by_age);
	init_irq_work(&lender->wake, wake_readers);
	init_waitqueue_head(&lender->readers);
	lender->group = group;
	group->private = lender;
	return lender;
}

/* No walk can reach @lender any more. */
void sframe_destroy_lender(struct sframe_lender *lender)
{
	scoped_guard(spinlock, &lender->lock)
		while (lender->nr_loans)
			end_loan(lender,
				 list_first_entry(&lender->by_age, struct sframe_loan, age_node));
	fsnotify_destroy_group(lender->group);
}
