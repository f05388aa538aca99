// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The ops for code in any memory: reading the walks' misses, and lending a table for a page.
 *
 * Such a loan needs no watching, since walks check it.  It ends when another takes its
 * place, when it has gone unused, or with its lender.
 *
 * Locking: pages_mutex is for the hash table, and for each lender's count of pages.
 */
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "../tables/region.h"
#include "loans.h"

/* A loan ends after it has been unused for between one and two of these. */
#define IDLE_PERIOD	(60 * HZ)

/* This bounds a search, which can run in NMI. */
#define MAX_CHAIN	8

/* More than a row for each byte of a page could take. */
#define MAX_TABLE_SIZE	SZ_256K

/**
 * struct page_loan - a table that is lent for a page
 * @page:   what walks see of it; this has a reference to the mm_struct
 * @lender: whose it is
 * @charge: what it takes of the limits
 * @rcu:    for freeing it
 * @checks: those of @page
 */
struct page_loan {
	struct sframe_page	page;
	struct sframe_lender	*lender;
	struct sframe_charge	charge;
	struct rcu_head		rcu;
	struct stacktrace_check	checks[];
};

static DEFINE_MUTEX(pages_mutex);

/* Regions say whether they are watched, so they have to be found anew. */
static void count_watchers(int more)
{
	atomic_add(more, &sframe_nr_watchers);
	sframe_next_epoch();
}

/* Return false if the slot has nothing new, or nothing of a task that the caller can see. */
static bool take_miss(struct stacktrace_miss *out, struct sframe_miss *miss, unsigned long since)
{
	struct task_struct *task;

	/* Pairs with the release in sframe_note_miss(). */
	if (smp_load_acquire(&miss->round) < since)
		return false;

	guard(rcu)();
	task = pid_task(find_pid_ns(READ_ONCE(miss->thread), &init_pid_ns), PIDTYPE_PID);
	if (!task)
		return false;
	*out = (struct stacktrace_miss){
		.addr	= READ_ONCE(miss->addr),
		.caller	= READ_ONCE(miss->caller),
		.pid	= task_tgid_vnr(task),
		.thread	= task_pid_vnr(task),
		.user	= from_kuid_munged(current_user_ns(), sframe_user_of(task)),
		.flags	= READ_ONCE(miss->flags),
	};
	return out->pid;
}

/* Return how many misses there have been since the last call.  Those beyond @room are lost. */
long sframe_read_misses(struct sframe_lender *lender, struct stacktrace_miss __user *misses,
			unsigned long room)
{
	unsigned long since, count = 0;

	if (!checkpoint_restore_ns_capable(&init_user_ns))
		return -EPERM;
	since = xchg(&lender->miss_round, atomic_long_inc_return(&sframe_miss_round));
	if (!since) {
		count_watchers(1);
		return 0;
	}

	for (unsigned int nr = 0; nr < STACKTRACE_MAX_MISSES && count < room; nr++) {
		struct stacktrace_miss miss;

		if (take_miss(&miss, &sframe_misses[nr], since) &&
		    copy_to_user(&misses[count++], &miss, sizeof(miss)))
			return -EFAULT;
	}
	return count;
}

bool sframe_has_misses(const struct sframe_lender *lender)
{
	unsigned long since = READ_ONCE(lender->miss_round);

	return since && READ_ONCE(sframe_last_missed_round) >= since;
}

/* No address has two checks, which bounds the search in a block. */
static bool index_checks(struct sframe_page *page, unsigned int nr_checks)
{
	unsigned int nr = 0;

	for (unsigned int block = 0; block < SFRAME_PAGE_BLOCKS; block++) {
		for (u16 seen = 0; nr < nr_checks && page->checks[nr].block == block; nr++) {
			if (!page->checks[nr].addresses || (page->checks[nr].addresses & seen))
				return false;
			seen |= page->checks[nr].addresses;
		}
		page->first[block + 1] = nr;
	}
	return nr == nr_checks;
}

static void free_loan(struct page_loan *loan)
{
	sframe_uncharge(&loan->charge);
	sframe_put_copy(loan->page.copy);
	kfree_rcu(loan, rcu);
}

static struct page_loan *make_loan(const struct stacktrace_code *desc, kuid_t user)
{
	const size_t checks_size = desc->nr_checks * sizeof(struct stacktrace_check);
	struct sframe_charge charge = { .share = sframe_share_of(user) };
	struct page_loan *loan;
	struct sframe_copy *copy;
	int err;

	charge.size = kmalloc_size_roundup(sizeof(*loan) + checks_size) +
		      sframe_copy_footprint(desc->table_length);
	charge.weight = charge.size;
	err = PTR_ERR_OR_ZERO(charge.share) ?: sframe_try_charge(&charge);
	if (err)
		return ERR_PTR(err == -E2BIG ? -ENOSPC : err);
	loan = kzalloc(sizeof(*loan) + checks_size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!loan) {
		sframe_uncharge(&charge);
		return ERR_PTR(-ENOMEM);
	}

	copy = sframe_alloc_copy(desc->table_length, 0, GFP_KERNEL_ACCOUNT);
	loan->charge = charge;
	loan->page.start = desc->page;
	loan->page.copy = copy;
	loan->page.checks = loan->checks;
	loan->page.is_used = true;
	if (!copy)
		err = -ENOMEM;
	else if (copy_from_user(loan->checks, u64_to_user_ptr(desc->checks), checks_size) ||
		 copy_from_user(copy->bytes, u64_to_user_ptr(desc->table_start), copy->size))
		err = -EFAULT;
	else if (!index_checks(&loan->page, desc->nr_checks) || !sframe_check_copy(copy))
		err = -EINVAL;
	if (!err)
		return loan;
	free_loan(loan);
	return ERR_PTR(err);
}

static void end_loan(struct page_loan *loan)
{
	hlist_del_rcu(&loan->page.node);
	WRITE_ONCE(loan->lender->nr_pages, loan->lender->nr_pages - 1);
	mmdrop(loan->page.mm);
	free_loan(loan);
}

/* End all of @lender's loans, or else those that are unused.  Return whether any are left. */
static bool end_loans(struct sframe_lender *lender, bool ends_all)
{
	struct hlist_node *next;
	struct page_loan *loan;
	unsigned int chain;

	guard(mutex)(&pages_mutex);
	hash_for_each_safe(sframe_pages, chain, next, loan, page.node) {
		if (loan->lender != lender)
			continue;
		if (ends_all || !READ_ONCE(loan->page.is_used))
			end_loan(loan);
		else
			WRITE_ONCE(loan->page.is_used, false);
		cond_resched();
	}
	return lender->nr_pages;
}

void sframe_end_idle_pages(struct work_struct *work)
{
	struct sframe_lender *lender = container_of(work, struct sframe_lender, idle_work.work);

	if (end_loans(lender, false))
		queue_delayed_work(system_dfl_wq, &lender->idle_work, IDLE_PERIOD);
}

/* Call this once no op can use @lender any more. */
void sframe_end_code_loans(struct sframe_lender *lender)
{
	cancel_delayed_work_sync(&lender->idle_work);
	end_loans(lender, true);
	if (lender->miss_round)
		count_watchers(-1);
}

/* It goes in first, so that no walk finds the page without a table.  The oldest makes room. */
static void add_loan(struct sframe_lender *lender, struct page_loan *new, struct mm_struct *mm)
{
	struct hlist_head *chain = sframe_page_chain(mm, new->page.start);
	unsigned int count = 1;
	struct hlist_node *next;
	struct page_loan *loan;

	mmgrab(mm);
	new->page.mm = mm;
	new->lender = lender;

	guard(mutex)(&pages_mutex);
	hlist_add_head_rcu(&new->page.node, chain);
	WRITE_ONCE(lender->nr_pages, lender->nr_pages + 1);
	hlist_for_each_entry_safe(loan, next, chain, page.node)
		if (loan != new && ((loan->page.mm == mm && loan->page.start == new->page.start) ||
				    ++count > MAX_CHAIN))
			end_loan(loan);
	queue_delayed_work(system_dfl_wq, &lender->idle_work, IDLE_PERIOD);
}

int sframe_lend_code(struct sframe_lender *lender, const void __user *udesc, size_t size)
{
	struct stacktrace_code desc;
	struct page_loan *loan;
	struct mm_struct *mm;
	kuid_t user;
	int err;

	BUILD_BUG_ON(sizeof(desc) != STACKTRACE_CODE_SIZE_VER0);

	if (size < STACKTRACE_CODE_SIZE_VER0 || size > PAGE_SIZE)
		return -EINVAL;
	err = copy_struct_from_user(&desc, sizeof(desc), udesc, size);
	if (err)
		return err;
	if (!IS_ALIGNED(desc.page, STACKTRACE_CODE_PAGE) || desc.nr_checks > STACKTRACE_CODE_PAGE)
		return -EINVAL;
	if (desc.table_length > MAX_TABLE_SIZE)
		return -EFBIG;

	mm = sframe_get_mm_of(desc.pid, &user);
	if (IS_ERR(mm))
		return PTR_ERR(mm);
	loan = make_loan(&desc, user);
	if (!IS_ERR(loan))
		add_loan(lender, loan, mm);
	mmput(mm);
	return PTR_ERR_OR_ZERO(loan);
}
