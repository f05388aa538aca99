// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stored tables, whose mappings the process has handed over to the kernel.
 *
 * The process cannot unmap one, because it cannot know that the table has not
 * given way to something else.  So the kernel does, when its last range ends.
 * Any other change to the mapping removes the entries at once, so as long as an
 * entry exists, what lies at its table's address is the kernel's.
 */
#include <linux/sched.h>
#include <linux/slab.h>

#include "registry.h"

/* Is @vma a private, read-only mapping of a file, which would go whole with the table? */
bool sframe_holds_only_table(struct vm_area_struct *vma, const struct sframe_range *range)
{
	return vma->vm_start == range->table_start && vma->vm_end == PAGE_ALIGN(range->table_end) &&
	       vma->vm_file && !(vma->vm_flags & (VM_WRITE | VM_MAYSHARE | VM_SEALED));
}

/*
 * Nothing can be unmapped in the middle of another change to @mm, so have @func
 * called before the return to user space.  It must free its argument.
 */
bool sframe_defer(struct mm_struct *mm, task_work_func_t func)
{
	struct callback_head *work;

	if (mm != current->mm || (current->flags & PF_KTHREAD))
		return false;

	/* A stack grows under its anon_vma's lock, which reclaim takes too. */
	work = task_work_cancel_func(current, func) ?: kmalloc_obj(*work, GFP_ATOMIC);
	if (!work)
		return false;
	init_task_work(work, func);
	if (!task_work_add(current, work, TWA_RESUME))
		return true;
	kfree(work);
	return false;
}

/* This removes every entry that has the table, through sframe_munmap(). */
int sframe_unmap_table(struct mm_struct *mm, const struct sframe_range *range)
{
	return do_munmap(mm, range->table_start, range->table_end - range->table_start, NULL);
}

static bool has_orphans(struct mm_struct *mm)
{
	return mm->sframe && mm->sframe->nr_entries[SFRAME_ORPHANED];
}

static void remove_orphan(struct mm_struct *mm)
{
	struct sframe_registry *registry = mm->sframe;
	struct sframe_entry *entry;
	struct sframe_range range;

	entry = list_last_entry(&registry->stored, struct sframe_entry, stored_node);
	range.table_start = entry->range.table_start;
	range.table_end = entry->range.table_end;

	sframe_remove_entry(registry, entry);
	if (!sframe_first_table(registry, range.table_start, range.table_end))
		sframe_unmap_table(mm, &range);
}

static void remove_orphans(struct callback_head *work)
{
	struct mm_struct *mm = current->mm;

	kfree(work);
	if (!mm || mmap_write_lock_killable(mm))
		return;
	while (has_orphans(mm) && !sframe_own_registry(mm)) {
		remove_orphan(mm);
		cond_resched();
	}
	mmap_write_unlock(mm);
}

/*
 * End @entry, whose table is still mapped.  An orphan that cannot be seen to now
 * goes with the next one, or when it is in the way.
 */
void sframe_end_entry(struct mm_struct *mm, struct sframe_entry *entry)
{
	if (sframe_is_handed_over(entry)) {
		sframe_set_phase(mm->sframe, entry, SFRAME_ORPHANED);
		sframe_defer(mm, remove_orphans);
	} else {
		sframe_remove_entry(mm->sframe, entry);
	}
}
