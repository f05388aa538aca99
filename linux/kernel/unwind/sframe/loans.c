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
#include <linux/slab.h>

#include "generation.h"
#include "lending.h"
#include "loans.h"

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
	struct sframe_loan *loan;

	if (!vma || !vma->vm_file || !vma_is_shared_maywrite(vma))
		return;
	smp_mb(); /* See above. */

	guard(rcu)();
	list_for_each_entry_rcu(lender, &sframe_lenders, node)
		for (loan = sframe_loan_of(lender, vma->vm_file->f_mapping); loan;
		     loan = sframe_next_loan(loan))
			spoil(loan);
}

static struct sframe_lent_table *locked_table(const struct sframe_loan *loan)
{
	return rcu_dereference_protected(loan->table, lockdep_is_held(&loan->lender->lock));
}

/* This must come before the mark lets go of the inode. */
static void unlist(struct sframe_loan *loan)
{
	const struct sframe_lent_table *table = locked_table(loan);

	hash_del_rcu(&loan->hash_node);
	sframe_forget_texts();
	list_del(&loan->age_node);
	loan->lender->nr_loans--;
	sframe_uncharge(&loan->charge);
	if (table)
		sframe_uncharge(&table->charge);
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

/* End the oldest loan that is of no use now: one of @share, unless NULL, and none of @keep. */
static bool end_idle_loan(struct sframe_lender *lender, const struct sframe_share *share,
			  const struct inode *keep)
{
	guard(spinlock)(&lender->lock);
	for (unsigned int left = lender->nr_loans; left && lender->nr_loans; left--) {
		struct sframe_loan *loan =
			list_first_entry(&lender->by_age, struct sframe_loan, age_node);

		if (loan->inode != keep && (!share || loan->charge.share == share) &&
		    (READ_ONCE(loan->is_spoiled) || !mapping_mapped(loan->mapping))) {
			end_loan(lender, loan);
			return true;
		}
		list_move_tail(&loan->age_node, &lender->by_age);
		cond_resched_lock(&lender->lock);
	}
	return false;
}

/* Take @charge for a loan of @inode, at the cost of @lender's idle ones. */
static int make_room(struct sframe_lender *lender, const struct inode *inode,
		     const struct sframe_charge *charge)
{
	int err;

	while ((err = sframe_try_charge(charge))) {
		if (err != -EDQUOT) {
			if (err == -E2BIG || !end_idle_loan(lender, NULL, inode))
				return -ENOSPC;
		} else if (!sframe_may_have_idle_loans(charge->share)) {
			break;
		} else if (!end_idle_loan(lender, charge->share, inode)) {
			sframe_note_no_idle_loans(charge->share);
			break;
		}
	}
	return err;
}

/**
 * sframe_needs_loan - find out whether a loan can begin
 * @lender: with its mutex held
 * @text:   what it would be for
 *
 * Until a loan has its table, nobody knows how much of the file that describes.
 *
 * Return: 0; -EEXIST if @text has a loan; -EBUSY if it may turn out to; or -EMLINK.
 */
int sframe_needs_loan(struct sframe_lender *lender, const struct sframe_file_text *text)
{
	struct sframe_loan *loan;
	unsigned int count = 0;
	int err = 0;

	guard(spinlock)(&lender->lock);
	for (loan = sframe_loan_of(lender, text->inode->i_mapping); loan;
	     loan = sframe_next_loan(loan)) {
		const struct sframe_lent_table *table = locked_table(loan);

		if (!sframe_loan_holds(loan))
			continue;
		if (loan->offset == text->from || sframe_describes(table, text->from, text->to)) {
			list_move_tail(&loan->age_node, &lender->by_age);
			return -EEXIST;
		}
		if (!table)
			err = -EBUSY;
		count++;
	}
	return err ?: count < SFRAME_MAX_FILE_LOANS ? 0 : -EMLINK;
}

static struct sframe_loan *spoiled_loan_of(struct sframe_lender *lender, const struct inode *inode)
{
	struct sframe_loan *loan;

	for (loan = sframe_loan_of(lender, inode->i_mapping); loan; loan = sframe_next_loan(loan))
		if (READ_ONCE(loan->is_spoiled))
			return loan;
	return NULL;
}

/* Return 1 if the file had spoiled loans, 0 if it had none, or why they stay. */
static int end_spoiled_loans(struct sframe_lender *lender, const struct inode *inode)
{
	struct sframe_loan *loan;
	int result = 0;

	guard(spinlock)(&lender->lock);
	for (; (loan = spoiled_loan_of(lender, inode)); result = 1) {
		if (mapping_writably_mapped(loan->mapping))
			return -ETXTBSY;
		end_loan(lender, loan);
	}
	return result;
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
 * @text:   what it is for, which sframe_needs_loan() has accepted
 * @share:  of the user whose code that is, or NULL
 * @ticket: gets the name of the loan
 *
 * Return: 0, 1 if this replaces a spoiled loan, or a negative errno.
 */
int sframe_begin_loan(struct sframe_lender *lender, const struct sframe_file_text *text,
		      struct sframe_share *share, u64 *ticket)
{
	const struct sframe_charge charge = sframe_loan_charge(share);
	struct inode *inode = text->inode;
	int result = end_spoiled_loans(lender, inode), err;
	struct sframe_loan *loan;

	if (result < 0)
		return result;
	err = make_room(lender, inode, &charge);
	if (err)
		return err;
	if (READ_ONCE(lender->nr_loans) >= SFRAME_MAX_LOANS &&
	    !end_idle_loan(lender, NULL, inode)) {
		sframe_uncharge(&charge);
		return -ENOSPC;
	}
	loan = kzalloc_obj(*loan, GFP_KERNEL_ACCOUNT);
	if (!loan) {
		sframe_uncharge(&charge);
		return -ENOMEM;
	}

	loan->lender = lender;
	loan->charge = charge;
	loan->offset = text->from;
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

static struct sframe_loan *loan_with_ticket(struct sframe_lender *lender,
					    const struct inode *inode, u64 ticket)
{
	struct sframe_loan *loan;

	for (loan = sframe_loan_of(lender, inode->i_mapping); loan; loan = sframe_next_loan(loan))
		if (loan->ticket == ticket && sframe_loan_holds(loan))
			return loan;
	return NULL;
}

/* Make room for a table of @charge->size bytes, and fill in the rest of @charge. */
int sframe_charge_table(struct sframe_lender *lender, struct inode *inode, u64 ticket,
			struct sframe_charge *charge)
{
	struct sframe_loan *loan;
	int err;

	scoped_guard(spinlock, &lender->lock) {
		loan = loan_with_ticket(lender, inode, ticket);
		if (!loan)
			return -ESTALE;
		charge->share = loan->charge.share;
	}
	charge->weight = charge->size;
	err = make_room(lender, inode, charge);
	if (err != -EDQUOT)
		return err;

	/* Other users may want the same file. */
	guard(spinlock)(&lender->lock);
	loan = loan_with_ticket(lender, inode, ticket);
	if (loan && !locked_table(loan))
		end_loan(lender, loan);
	return err;
}

/* On success the loan takes over @table, with its charge. */
int sframe_fill_loan(struct sframe_lender *lender, struct inode *inode, u64 ticket,
		     struct sframe_lent_table *table, bool may_replace)
{
	struct sframe_lent_table *old;
	struct sframe_loan *loan;

	guard(spinlock)(&lender->lock);
	loan = loan_with_ticket(lender, inode, ticket);
	if (!loan)
		return -ESTALE;
	old = locked_table(loan);
	if (old && !may_replace)
		return -EEXIST;

	rcu_assign_pointer(loan->table, table);
	sframe_forget_texts();
	if (old) {
		sframe_uncharge(&old->charge);
		kvfree_rcu(old, rcu);
	}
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
	group = fsnotify_alloc_group(&loan_ops, FSNOTIFY_GROUP_USER | FSNOTIFY_GROUP_DUPS);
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
