// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The life of a loan: from before the lender reads a file until that changes or goes.
 *
 * A reference to the file would keep its file system mounted, so a loan has an
 * fsnotify mark instead, which unmounting and deleting take away.
 *
 * A loan whose file may have changed is stale.  It is not used, and stays until the
 * lender meets its file again or needs the room.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sframe_host.h>
#include <linux/slab.h>

#include "loans.h"

static atomic64_t last_ticket;

#define loan_of_file(member)	container_of(member, struct sframe_loan, file)
#define loan_of_mark(member)	container_of(member, struct sframe_loan, mark)

/* If nobody maps the file, the lender will hear of the next who does. */
static void report_loss(struct sframe_file *file)
{
	struct sframe_lender *lender = loan_of_file(file)->lender;

	if (!sframe_is_mapped(file->mapping))
		return;
	atomic64_inc(&lender->nr_lost);
	irq_work_queue(&lender->wake);
}

static bool is_fresh(struct sframe_loan *loan)
{
	return sframe_is_unchanged(&loan->file, loan->inode);
}

static struct sframe_copy *copy_of(const struct sframe_loan *loan)
{
	return rcu_dereference_protected(loan->file.copy, lockdep_is_held(&loan->lender->lock));
}

/* Under @lender's lock, return its loan of @inode that comes after @last, or its first for NULL. */
static struct sframe_loan *next_loan(struct sframe_lender *lender, const struct inode *inode,
				     struct sframe_loan *last)
{
	struct sframe_file *file = last ? &last->file : NULL;

	guard(rcu)();
	while ((file = sframe_next_file(inode->i_mapping, file)))
		if (file->pos == SFRAME_LENT && loan_of_file(file)->lender == lender)
			return loan_of_file(file);
	return NULL;
}

/* This must come before the mark lets go of the inode. */
static void unlist(struct sframe_loan *loan)
{
	struct sframe_lender *lender = loan->lender;

	lender->nr_loans--;
	lender->nr_tables -= !!copy_of(loan);
	lender->size -= loan->charge.size + loan->table_charge.size;
	sframe_unlist_file(&loan->file);
	list_del_init(&loan->age_node);
	sframe_uncharge(&loan->charge);
	sframe_uncharge(&loan->table_charge);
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
		    (READ_ONCE(loan->file.is_stale) || !sframe_is_mapped(loan->file.mapping))) {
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

static bool describes(const struct sframe_copy *copy, const struct sframe_file_text *text)
{
	for (unsigned int nr = 0; copy && nr < copy->nr_segments; nr++) {
		const struct stacktrace_segment *segment = &copy->segments[nr];

		if (segment->offset < text->to && text->from < segment->offset + segment->length)
			return true;
	}
	return false;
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
	struct sframe_loan *loan = NULL;
	unsigned int count = 0;
	int err = 0;

	guard(spinlock)(&lender->lock);
	while ((loan = next_loan(lender, text->inode, loan))) {
		if (!is_fresh(loan))
			continue;
		if (loan->offset == text->from || describes(copy_of(loan), text)) {
			list_move_tail(&loan->age_node, &lender->by_age);
			return -EEXIST;
		}
		if (!copy_of(loan))
			err = -EBUSY;
		count++;
	}
	return err ?: count < SFRAME_MAX_FILE_LOANS ? 0 : -EMLINK;
}

/* Return 1 if the file had stale loans, 0 if it had none, or why they stay. */
static int end_stale_loans(struct sframe_lender *lender, const struct inode *inode)
{
	struct sframe_loan *loan = NULL;
	int result = 0;

	guard(spinlock)(&lender->lock);
	while ((loan = next_loan(lender, inode, loan))) {
		if (!READ_ONCE(loan->file.is_stale))
			continue;
		if (mapping_writably_mapped(inode->i_mapping))
			return -ETXTBSY;
		end_loan(lender, loan);
		loan = NULL;
		result = 1;
	}
	return result;
}

/* The loan is listed first, since the mark can be taken away as soon as it is there. */
static int watch_file(struct sframe_lender *lender, struct sframe_loan *loan)
{
	int err;

	spin_lock(&lender->lock);
	err = sframe_list_file(&loan->file, loan->inode, SFRAME_LENT) ? 0 : -ETXTBSY;
	list_add_tail(&loan->age_node, &lender->by_age);
	lender->nr_loans++;
	lender->size += loan->charge.size;
	spin_unlock(&lender->lock);

	err = err ?: fsnotify_add_inode_mark(&loan->mark, loan->inode, 0);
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
 * Return: 0, 1 if this replaces a stale loan, or a negative errno.
 */
int sframe_begin_loan(struct sframe_lender *lender, const struct sframe_file_text *text,
		      struct sframe_share *share, u64 *ticket)
{
	const struct sframe_charge charge = sframe_loan_charge(share);
	struct inode *inode = text->inode;
	int result = end_stale_loans(lender, inode), err;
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
	loan->file.went_stale = report_loss;
	loan->ticket = atomic64_inc_return(&last_ticket);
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
	struct sframe_loan *loan = NULL;

	while ((loan = next_loan(lender, inode, loan)))
		if (loan->ticket == ticket && is_fresh(loan))
			break;
	return loan;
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
	if (loan && !copy_of(loan))
		end_loan(lender, loan);
	return err;
}

/* On success the loan takes over @copy, with its @charge. */
int sframe_fill_loan(struct sframe_lender *lender, struct inode *inode, u64 ticket,
		     struct sframe_copy *copy, const struct sframe_charge *charge, bool may_replace)
{
	struct sframe_loan *loan;

	guard(spinlock)(&lender->lock);
	loan = loan_with_ticket(lender, inode, ticket);
	if (!loan)
		return -ESTALE;
	if (copy_of(loan) && !may_replace)
		return -EEXIST;

	lender->nr_tables += !copy_of(loan);
	lender->size += charge->size - loan->table_charge.size;
	sframe_give_copy(&loan->file, copy);
	sframe_uncharge(&loan->table_charge);
	loan->table_charge = *charge;
	return 0;
}

/* A write need not move the time, if it comes in the same tick as the last. */
static int file_has_changed(struct fsnotify_mark *mark, u32 mask, struct inode *inode,
			    struct inode *dir, const struct qstr *name, u32 cookie)
{
	if (mask & FS_MODIFY)
		sframe_mark_stale(&loan_of_mark(mark)->file);
	else
		is_fresh(loan_of_mark(mark));
	return 0;
}

/* A file can lose its marks while it is mapped: by another name, that was deleted first. */
static void mark_is_going(struct fsnotify_mark *mark, struct fsnotify_group *group)
{
	struct sframe_loan *loan = loan_of_mark(mark);

	guard(spinlock)(&loan->lender->lock);
	if (!list_empty(&loan->age_node)) {
		sframe_mark_stale(&loan->file);
		unlist(loan);
	}
}

static void free_loan(struct fsnotify_mark *mark)
{
	kfree_rcu(loan_of_mark(mark), rcu);
}

static void free_lender(struct fsnotify_group *group)
{
	struct sframe_lender *lender = group->private;

	irq_work_sync(&lender->wake);
	kfree(lender);
	module_put(THIS_MODULE);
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
	struct sframe_lender *lender = kzalloc_obj(*lender, GFP_KERNEL_ACCOUNT);
	struct fsnotify_group *group;

	if (!lender)
		return ERR_PTR(-ENOMEM);
	group = fsnotify_alloc_group(&loan_ops, FSNOTIFY_GROUP_USER | FSNOTIFY_GROUP_DUPS);
	if (IS_ERR(group)) {
		kfree(lender);
		return ERR_CAST(group);
	}

	mutex_init(&lender->mutex);
	spin_lock_init(&lender->lock);
	INIT_LIST_HEAD(&lender->by_age);
	init_irq_work(&lender->wake, wake_readers);
	init_waitqueue_head(&lender->readers);
	INIT_DELAYED_WORK(&lender->idle_work, sframe_end_idle_pages);
	lender->group = group;
	group->private = lender;
	/* A mark can keep the group, with its ops, for longer than the descriptor does. */
	__module_get(THIS_MODULE);
	return lender;
}

void sframe_destroy_lender(struct sframe_lender *lender)
{
	sframe_end_code_loans(lender);
	scoped_guard(spinlock, &lender->lock)
		while (lender->nr_loans)
			end_loan(lender,
				 list_first_entry(&lender->by_age, struct sframe_loan, age_node));
	/* A walk may still be reporting the loss of one. */
	synchronize_rcu();
	fsnotify_destroy_group(lender->group);
}
