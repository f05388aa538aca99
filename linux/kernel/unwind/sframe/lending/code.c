// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The ops that lend for one process: a table for a page, or where its runtime keeps its frames.
 *
 * Such a loan needs no watching, since walks check it.  It ends when another takes its
 * place, when it has gone unused, or with its lender.
 *
 * Locking: pages_mutex is for the hash table, its generation, and each lender's count of pages.
 */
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
 * struct page_loan - a table that is lent for a page, or a runtime
 * @page:   what walks see of it; this has a reference to the mm_struct
 * @lender: whose it is
 * @charge: what it takes of the limits
 * @rcu:    for freeing it
 * @data:   the checks and the scopes of @page, or its runtime
 */
struct page_loan {
	struct sframe_page	page;
	struct sframe_lender	*lender;
	struct sframe_charge	charge;
	struct rcu_head		rcu;
	u64			data[];
};

static DEFINE_MUTEX(pages_mutex);

/* No address has two checks, which bounds the search in a block. */
static bool index_checks(struct sframe_page *page, unsigned int nr_checks, unsigned int nr_scopes)
{
	unsigned int nr = 0;

	for (unsigned int block = 0; block < SFRAME_PAGE_BLOCKS; block++) {
		for (u16 seen = 0; nr < nr_checks && page->checks[nr].block == block; nr++) {
			const struct stacktrace_check *check = &page->checks[nr];

			if (!check->addresses || (check->addresses & seen) ||
			    check->scope >= max(nr_scopes, 1))
				return false;
			seen |= check->addresses;
		}
		page->first[block + 1] = nr;
	}
	return nr == nr_checks;
}

static bool are_scopes_sound(const struct stacktrace_scope *scopes, unsigned int count)
{
	for (unsigned int nr = 1; nr < count; nr++)
		if (scopes[nr].caller >= nr || scopes[nr].name / STACKTRACE_FIRST_NAME != 1)
			return false;
	return true;
}

static bool are_paths_sound(const struct stacktrace_path *paths, unsigned int count)
{
	while (count && paths[count - 1].nr_loads <= STACKTRACE_MAX_LOADS)
		count--;
	return !count;
}

static void free_loan(struct page_loan *loan)
{
	sframe_uncharge(&loan->charge);
	sframe_put_copy(loan->page.copy);
	kfree_rcu(loan, rcu);
}

/* With @size bytes of data.  It is also charged for a copy that takes @more. */
static struct page_loan *make_loan(unsigned long start, size_t size, size_t more, kuid_t user)
{
	struct sframe_charge charge = { .share = sframe_share_of(user) };
	struct page_loan *loan;
	int err;

	charge.size = kmalloc_size_roundup(sizeof(*loan) + size) + more;
	charge.weight = charge.size;
	err = PTR_ERR_OR_ZERO(charge.share) ?: sframe_try_charge(&charge);
	if (err)
		return ERR_PTR(err == -E2BIG ? -ENOSPC : err);
	loan = kzalloc(sizeof(*loan) + size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!loan) {
		sframe_uncharge(&charge);
		return ERR_PTR(-ENOMEM);
	}
	loan->charge = charge;
	loan->page.start = start;
	loan->page.is_used = true;
	return loan;
}

static int fill_page(struct page_loan *loan, const struct stacktrace_code *desc)
{
	struct sframe_page *page = &loan->page;

	page->checks = (void *)loan->data;
	page->scopes = desc->nr_scopes ? (void *)(page->checks + desc->nr_checks) : NULL;
	page->copy = sframe_alloc_copy(desc->table_length, 0, GFP_KERNEL_ACCOUNT);
	if (!page->copy)
		return -ENOMEM;
	if (copy_from_user(page->checks, u64_to_user_ptr(desc->checks),
			   desc->nr_checks * sizeof(*page->checks)) ||
	    copy_from_user(page->checks + desc->nr_checks, u64_to_user_ptr(desc->scopes),
			   desc->nr_scopes * sizeof(*page->scopes)))
		return -EFAULT;
	if (!index_checks(page, desc->nr_checks, desc->nr_scopes) ||
	    !are_scopes_sound(page->scopes, desc->nr_scopes))
		return -EINVAL;
	return sframe_fill_copy(page->copy, u64_to_user_ptr(desc->table_start));
}

/* Walks then look for their pages anew, and so mark those that are in use. */
static void forget_cached_rules(void)
{
	WRITE_ONCE(sframe_page_generation, sframe_page_generation + 1);
}

static void end_loan(struct page_loan *loan)
{
	hlist_del_rcu(&loan->page.node);
	forget_cached_rules();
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
	forget_cached_rules();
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
	sframe_stop_reading(lender);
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

	err = sframe_read_desc(&desc, sizeof(desc), udesc, size);
	if (err)
		return err;
	if (!IS_ALIGNED(desc.page, STACKTRACE_CODE_PAGE) || desc.flags ||
	    desc.nr_checks > STACKTRACE_CODE_PAGE || desc.nr_scopes > STACKTRACE_CODE_PAGE)
		return -EINVAL;
	if (desc.table_length > MAX_TABLE_SIZE)
		return -EFBIG;

	mm = sframe_get_mm_of(desc.pid, &user);
	if (IS_ERR(mm))
		return PTR_ERR(mm);
	loan = make_loan(desc.page, desc.nr_checks * sizeof(struct stacktrace_check) +
				    desc.nr_scopes * sizeof(struct stacktrace_scope),
			 sframe_copy_footprint(desc.table_length), user);
	err = PTR_ERR_OR_ZERO(loan) ?: fill_page(loan, &desc);
	if (!err)
		add_loan(lender, loan, mm);
	else if (!IS_ERR(loan))
		free_loan(loan);
	mmput(mm);
	return err;
}

int sframe_lend_runtime(struct sframe_lender *lender, const void __user *udesc, size_t size)
{
	struct stacktrace_runtime desc;
	struct page_loan *loan;
	struct mm_struct *mm;
	kuid_t user;
	int err;

	err = sframe_read_desc(&desc, sizeof(desc), udesc, size);
	if (err)
		return err;
	if (desc.flags > STACKTRACE_ENTRY_IN_FRAME || desc.reserved ||
	    !desc.nr_marks || desc.nr_marks > STACKTRACE_MAX_MARKS || !desc.marks[0].nr_loads ||
	    !are_paths_sound(desc.heads, ARRAY_SIZE(desc.heads)) ||
	    !are_paths_sound(desc.marks, ARRAY_SIZE(desc.marks)))
		return -EINVAL;

	mm = sframe_get_mm_of(desc.pid, &user);
	if (IS_ERR(mm))
		return PTR_ERR(mm);
	loan = make_loan(SFRAME_RUNTIME_PAGE, sizeof(desc), 0, user);
	if (!IS_ERR(loan)) {
		loan->page.runtime = (void *)loan->data;
		*loan->page.runtime = desc;
		add_loan(lender, loan, mm);
	}
	mmput(mm);
	return PTR_ERR_OR_ZERO(loan);
}
