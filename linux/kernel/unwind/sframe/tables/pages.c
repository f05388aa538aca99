// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tables for code that has no file's table: a JIT compiler's, or a program's that was unpacked.
 *
 * A walk that finds none leaves a note of the miss, and a lender answers with a table for
 * that page of that process.  The code can change unseen, so each rule comes with a digest
 * of the bytes that it rests on.  If those differ now, the address is a miss again.
 *
 * Locking: walks search under RCU.  A miss is only a hint, and a race can tear one.
 */
#include <linux/irq_work.h>
#include <linux/sched.h>

#include "../format/digest.h"
#include "pages.h"
#include "region.h"

/* What these take of a walk's budget: a search with its check, and a note. */
#define COST_PAGE	350
#define COST_MISS	150

/* A user's misses can overwrite only those in one group of slots. */
#define GROUP_BITS	3
#define SLOT_BITS	(ilog2(STACKTRACE_MAX_MISSES) - GROUP_BITS)

DEFINE_HASHTABLE(sframe_pages, SFRAME_PAGE_HASH_BITS);
struct sframe_miss sframe_misses[STACKTRACE_MAX_MISSES];

/* A round ends whenever a lender reads the misses. */
atomic_long_t sframe_miss_round __read_mostly;
unsigned long sframe_last_missed_round __read_mostly;
DECLARE_WAIT_QUEUE_HEAD(sframe_miss_readers);

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_all(&sframe_miss_readers);
}

struct irq_work sframe_miss_work = IRQ_WORK_INIT(wake_readers);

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

/* A window never waits for a page, whatever the walk may do otherwise. */
static bool passes(const struct stacktrace_check *check, unsigned long block,
		   struct sframe_memory *memory)
{
	const unsigned long witness = block + check->witness;
	u64 words[SFRAME_CHECKED_WORDS] __uninitialized;
	struct sframe_window window;
	bool is_read;

	if (!sframe_open_window(&window, memory))
		return false;
	is_read = sframe_read_window(&window, block, &words[0]) &&
		  sframe_read_window(&window, block + sizeof(u64), &words[1]) &&
		  sframe_read_window(&window, witness, &words[2]) &&
		  sframe_read_window(&window, witness + sizeof(u64), &words[3]);
	sframe_close_window();
	return is_read && sframe_digest(words) == check->digest;
}

/* Under RCU, find the page's table, if that still holds for @addr. */
bool sframe_find_page_table(struct sframe_source *source, unsigned long addr,
			    struct sframe_memory *memory)
{
	struct sframe_page *page = find_page(round_down(addr, STACKTRACE_CODE_PAGE));
	const struct stacktrace_check *check = page ? find_check(page, addr) : NULL;

	if (!sframe_afford(memory, COST_PAGE) || !check ||
	    !passes(check, round_down(addr, STACKTRACE_CODE_BLOCK), memory))
		return false;
	if (!READ_ONCE(page->is_used))
		WRITE_ONCE(page->is_used, true);
	source->copy = page->copy;
	source->origin = page->start;
	return true;
}

/* The lenders are woken once a round, so that tracing their waking cannot go on for ever. */
void sframe_note_miss(unsigned long addr, bool is_return, unsigned long caller,
		      struct sframe_memory *memory)
{
	const unsigned int group = hash_32(__kuid_val(sframe_user_of(current)), GROUP_BITS);
	const unsigned int slot = hash_long(addr + current->tgid, SLOT_BITS);
	struct sframe_miss *miss = &sframe_misses[group << SLOT_BITS | slot];
	const unsigned long round = atomic_long_read(&sframe_miss_round);

	sframe_spend(memory, COST_MISS);
	if (READ_ONCE(miss->round) == round)
		return;
	WRITE_ONCE(miss->addr, addr);
	WRITE_ONCE(miss->caller, caller);
	WRITE_ONCE(miss->thread, current->pid);
	WRITE_ONCE(miss->flags, is_return ? STACKTRACE_MISS_RETURN : 0);
	/* Pairs with the acquire in take_miss() of lending/code.c. */
	smp_store_release(&miss->round, round);

	if (READ_ONCE(sframe_last_missed_round) != round) {
		WRITE_ONCE(sframe_last_missed_round, round);
		irq_work_queue(&sframe_miss_work);
	}
}
