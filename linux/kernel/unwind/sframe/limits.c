// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stored tables give way to a process that runs into a limit.
 *
 * The process did not ask for their mappings, so nothing that it does may fail
 * because of them.  A check that is about to fail asks here.  If it would pass
 * without the tables, it passes, and as many of them as it takes are unmapped
 * before the return to user space, newest first.
 *
 * Until then the process can take a table back, by sealing it or mapping over it.
 * But no table is accepted from a process that is over a limit, so the tables
 * hold no more than the limit, and the process can reach at most twice that.
 */
#include <linux/capability.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "../../../mm/internal.h"
#include "registry.h"

enum limit {
	MAPPINGS,
	PAGES,
	LOCKED_PAGES,
	NR_LIMITS
};

static unsigned long value_of(enum limit limit)
{
	if (limit == MAPPINGS)
		return get_sysctl_max_map_count();
	return rlimit(limit == PAGES ? RLIMIT_AS : RLIMIT_MEMLOCK) >> PAGE_SHIFT;
}

static unsigned long excess_of(enum limit limit, unsigned long use)
{
	return use - min(use, value_of(limit));
}

static unsigned long current_excess(struct mm_struct *mm, enum limit limit)
{
	unsigned long excess;

	if (limit != LOCKED_PAGES)
		return excess_of(limit, limit == PAGES ? mm->total_vm : mm->map_count);

	excess = excess_of(limit, mm->locked_vm);
	return excess && !has_capability_noaudit(current, CAP_IPC_LOCK) ? excess : 0;
}

/* Is the process over a limit that @table counts against? */
bool sframe_crowds_process(struct vm_area_struct *table)
{
	struct mm_struct *mm = table->vm_mm;

	return current_excess(mm, MAPPINGS) || current_excess(mm, PAGES) ||
	       ((table->vm_flags & VM_LOCKED) && current_excess(mm, LOCKED_PAGES));
}

/* How much unmapping @entry's table would free.  A shared table counts for its first entry. */
static unsigned long taken_by(struct mm_struct *mm, struct sframe_entry *entry,
			      enum limit limit)
{
	const struct sframe_range *range = &entry->range;
	struct vm_area_struct *vma = vma_lookup(mm, range->table_start);

	if (!vma || !sframe_holds_only_table(vma, range) ||
	    sframe_first_table(mm->sframe, range->table_start, range->table_end) != entry)
		return 0;
	if (limit == LOCKED_PAGES && !(vma->vm_flags & VM_LOCKED))
		return 0;
	return limit == MAPPINGS ? 1 : vma_pages(vma);
}

static bool tables_hold(struct mm_struct *mm, enum limit limit, unsigned long amount)
{
	struct sframe_entry *entry;

	for (struct sframe_registry *registry = mm->sframe; registry; registry = registry->base) {
		mmap_assert_write_locked(mm);
		list_for_each_entry(entry, &registry->stored, stored_node) {
			amount -= min(amount, taken_by(mm, entry, limit));
			if (!amount)
				return true;
			cond_resched();
		}
	}
	return false;
}

/* Unmap tables until @amount is freed, and return whether it is. */
static bool unmap_tables(struct mm_struct *mm, enum limit limit, unsigned long amount)
{
	struct list_head *stored;
	LIST_HEAD(seen);

	if (!amount || !mm->sframe || sframe_own_registry(mm))
		return !amount;

	/* Unmapping one table can remove any number of entries, from either list. */
	stored = &mm->sframe->stored;
	while (amount && !list_empty(stored)) {
		struct sframe_entry *entry = list_first_entry(stored, typeof(*entry), stored_node);
		unsigned long taken = taken_by(mm, entry, limit);

		list_move_tail(&entry->stored_node, &seen);
		if (taken && !sframe_unmap_table(mm, &entry->range))
			amount -= min(amount, taken);
		cond_resched();
	}
	list_splice(&seen, stored);
	return !amount;
}

static void give_way(struct callback_head *work)
{
	struct mm_struct *mm = current->mm;

	kfree(work);
	if (!mm || mmap_write_lock_killable(mm))
		return;
	for (enum limit limit = 0; limit < NR_LIMITS; limit++)
		unmap_tables(mm, limit, current_excess(mm, limit));
	mmap_write_unlock(mm);
}

static bool spare(const struct mm_struct *of, enum limit limit, unsigned long use)
{
	struct mm_struct *mm = current->mm;

	return of == mm && tables_hold(mm, limit, excess_of(limit, use)) &&
	       sframe_defer(mm, give_way);
}

/* Each of these three takes the figure that has to be within its limit. */
bool sframe_spare_mappings(struct mm_struct *mm, unsigned long map_count)
{
	return spare(mm, MAPPINGS, map_count);
}

bool sframe_spare_vm(struct mm_struct *mm, unsigned long total_vm)
{
	return spare(mm, PAGES, total_vm);
}

bool sframe_spare_locked_vm(const struct mm_struct *mm, unsigned long locked_vm)
{
	return spare(mm, LOCKED_PAGES, locked_vm);
}

/*
 * These two calls could lock the tables themselves, however large, so here the
 * tables go first.  @excess is in pages, and the caller holds no VMA yet.
 */
bool sframe_make_room_for_mlock(struct mm_struct *mm, unsigned long excess)
{
	return tables_hold(mm, LOCKED_PAGES, excess) && unmap_tables(mm, LOCKED_PAGES, excess);
}

bool sframe_make_room_for_mlockall(struct mm_struct *mm, unsigned long excess)
{
	return tables_hold(mm, PAGES, excess) && unmap_tables(mm, PAGES, excess);
}
