// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tables for code that has no file's table: a JIT compiler's, or a program's that was unpacked.
 *
 * A walk that finds none leaves a note of the miss, and a lender answers with a table for
 * that page of that process.  The code can change unseen, so each rule comes with a digest
 * of the bytes that it rests on.  If those differ now, the address is a miss again.
 *
 * Locking: walks search under RCU.
 */
#include <linux/sched.h>

#include "../format/digest.h"
#include "pages.h"
#include "region.h"

/* What a search with its check takes of a walk's budget. */
#define COST_PAGE	350

DEFINE_HASHTABLE(sframe_pages, SFRAME_PAGE_HASH_BITS);
unsigned int sframe_page_generation __read_mostly;

static struct sframe_page *find_page(unsigned long start)
{
	struct mm_struct *mm = current->mm;
	struct sframe_page *page;

	hlist_for_each_entry_rcu(page, sframe_page_chain(mm, start), node,
				 rcu_read_lock_any_held())
		if (page->start == start && page->mm == mm)
			break;
	return page;
}

static const struct stacktrace_check *find_check(const struct sframe_page *page, unsigned long addr)
{
	const unsigned int block = addr % STACKTRACE_CODE_PAGE / STACKTRACE_CODE_BLOCK;

	for (unsigned int nr = page->first[block]; nr < page->first[block + 1]; nr++)
		if (page->checks[nr].addresses & BIT(addr % STACKTRACE_CODE_BLOCK))
			return &page->checks[nr];
	return NULL;
}

static void mark_used(struct sframe_page *page)
{
	if (!READ_ONCE(page->is_used))
		WRITE_ONCE(page->is_used, true);
}

/* A window never waits for a page, whatever the walk may do otherwise. */
static bool passes(const struct stacktrace_check *check, unsigned long addr,
		   struct sframe_memory *memory)
{
	struct sframe_window window;
	bool has_passed;

	if (!sframe_open_window(&window, memory))
		return false;
	has_passed = sframe_passes(&window, addr, check->witness, check->digest);
	sframe_close_window();
	return has_passed;
}

/* Fill in @found, if the page's table still holds for @addr. */
bool sframe_find_page_table(struct sframe_checked *found, unsigned long addr,
			    struct sframe_memory *memory)
{
	struct sframe_page *page = find_page(round_down(addr, STACKTRACE_CODE_PAGE));
	const struct stacktrace_check *check = page ? find_check(page, addr) : NULL;

	sframe_spend(memory, COST_PAGE);
	if (!check || !passes(check, addr, memory))
		return false;
	mark_used(page);
	*found = (struct sframe_checked){ page->copy, page->start, check, page->scopes };
	return true;
}

const struct stacktrace_runtime *sframe_find_runtime(void)
{
	struct sframe_page *page = find_page(SFRAME_RUNTIME_PAGE);

	if (!page)
		return NULL;
	mark_used(page);
	return page->runtime;
}
