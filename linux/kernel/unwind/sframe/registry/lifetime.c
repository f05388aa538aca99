// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Keep the registry in step with the mappings.
 *
 * A range ends with its table, and with its text.  But programs put their text
 * on huge pages by replacing it with a copy, in one step or in two.  So text
 * that is mapped over keeps its range, and a hole in text that came from a file
 * only suspends it, until it is seen what becomes of the hole.
 */
#include <linux/fs.h>
#include <linux/hugetlb_inline.h>
#include <linux/sched.h>

#include "registry.h"

/* Text is remapped an object at a time; holes beyond these just end their ranges. */
#define MAX_SUSPENDED		256

/* How many mappings above its text the rest of an object is looked for in. */
#define MAX_NEIGHBOURS		8

enum change {
	UNMAPPED_OR_REPLACED,
	FILLED_ON_REQUEST,
	FILLED_BY_CHANCE,
};

enum fate {
	KEEP,
	SUSPEND,
	RESUME,
	DROP,
};

/* If all of the range is mapped, return its first VMA; @flags are those that all of it has. */
struct vm_area_struct *sframe_vma_across(struct mm_struct *mm, unsigned long start,
					 unsigned long end, vm_flags_t *flags)
{
	struct vm_area_struct *first = vma_lookup(mm, start);

	*flags = VM_ACCESS_FLAGS;
	for (struct vm_area_struct *vma = first; vma; vma = vma_lookup(mm, vma->vm_end)) {
		*flags &= vma->vm_flags;
		if (vma->vm_end >= end)
			return first;
	}
	return NULL;
}

static bool is_mapped(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	vm_flags_t flags;

	return sframe_vma_across(mm, start, end, &flags);
}

static struct inode *inode_of(struct vm_area_struct *vma)
{
	return vma->vm_file && !vma_is_anonymous(vma) ? file_inode(vma->vm_file) : NULL;
}

/* The page of its file that @vma has, or would have, at the start of @entry's text. */
static u32 text_pgoff(const struct sframe_entry *entry, struct vm_area_struct *vma)
{
	return vma->vm_pgoff + PHYS_PFN(entry->range.text_start) - PHYS_PFN(vma->vm_start);
}

/* @text is the mapping in which the text of the new @entry begins. */
void sframe_note_origin(struct sframe_entry *entry, struct vm_area_struct *text)
{
	entry->inode = text->vm_flags & VM_MAYSHARE ? NULL : inode_of(text);
	entry->pgoff = text_pgoff(entry, text);
}

/* As with ld -z noseparate-code.  A copy of the text is then a copy of the table. */
static bool table_goes_with_text(const struct sframe_entry *entry)
{
	const struct sframe_range *range = &entry->range;

	return entry->inode && entry->kind == SFRAME_MAPPED &&
	       range->table_start >= range->text_start && range->table_end <= range->text_end;
}

/* A copy is in anonymous memory, in hugetlbfs, or in a file without a name. */
static bool is_other_object(const struct sframe_entry *entry, struct vm_area_struct *vma)
{
	struct inode *inode = inode_of(vma);

	if (inode == entry->inode)
		return text_pgoff(entry, vma) != entry->pgoff;
	return inode && inode->i_nlink && !is_vm_hugetlb_page(vma);
}

static bool holds_other_object(struct mm_struct *mm, const struct sframe_entry *entry)
{
	VMA_ITERATOR(vmi, mm, entry->range.text_start);
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, entry->range.text_end)
		if (is_other_object(entry, vma))
			return true;
	return false;
}

/*
 * Is the object still loaded, whatever has become of its text?  A table beside
 * the text shows that by being mapped.  Otherwise look for the object's data.
 */
static bool object_remains(struct mm_struct *mm, const struct sframe_entry *entry)
{
	VMA_ITERATOR(vmi, mm, PAGE_ALIGN(entry->range.text_end));
	unsigned int left = MAX_NEIGHBOURS;
	struct vm_area_struct *vma;

	if (entry->kind != SFRAME_STORED && !table_goes_with_text(entry))
		return true;

	for_each_vma(vmi, vma) {
		/* A first page that was never writable begins a second load of the file. */
		if (inode_of(vma) == entry->inode)
			return vma->vm_pgoff || (vma->vm_flags & VM_ACCOUNT);
		if (!--left)
			break;
	}
	return false;
}

static enum fate judge_hole(struct mm_struct *mm, const struct sframe_entry *entry)
{
	/* In a child of fork(), the hole is from MADV_DONTFORK. */
	if (!entry->inode || mm != current->mm || !object_remains(mm, entry))
		return DROP;
	if (entry->is_suspended)
		return KEEP;
	return mm->sframe->nr_suspended < MAX_SUSPENDED ? SUSPEND : DROP;
}

static enum fate judge_filling(struct mm_struct *mm, const struct sframe_entry *entry,
			       enum change change)
{
	if (change == FILLED_BY_CHANCE || holds_other_object(mm, entry))
		return DROP;
	if (!is_mapped(mm, entry->range.text_start, entry->range.text_end))
		return KEEP;
	if (mm->sframe->nr_live >= SFRAME_MAX_RANGES)
		return DROP;
	return object_remains(mm, entry) ? RESUME : DROP;
}

/* What becomes of @entry, whose text overlaps the @change from @start to @end? */
static enum fate judge(struct mm_struct *mm, const struct sframe_entry *entry,
		       unsigned long start, unsigned long end, enum change change)
{
	const struct sframe_range *range = &entry->range;

	if (entry->kind == SFRAME_GENERATED)
		return DROP;
	if (!is_mapped(mm, max(start, range->text_start), min(end, range->text_end)))
		return judge_hole(mm, entry);
	if (entry->is_suspended)
		return judge_filling(mm, entry, change);
	if (change == UNMAPPED_OR_REPLACED && table_goes_with_text(entry) &&
	    start < range->table_end && end > range->table_start)
		return holds_other_object(mm, entry) ? DROP : RESUME;
	return KEEP;
}

static void review_text(struct mm_struct *mm, unsigned long start, unsigned long end,
			enum change change)
{
	struct sframe_entry *entry = sframe_entry_from(mm->sframe, start), *next;

	for (; entry && entry->range.text_start < end; entry = next) {
		enum fate fate = judge(mm, entry, start, end, change);
		struct sframe_registry *registry = mm->sframe;

		if (fate != KEEP && !sframe_own_or_drop_registry(mm))
			return;
		if (mm->sframe == registry) {
			next = sframe_next_entry(registry, entry);
			if (fate == RESUME)
				entry->is_presumed = true;
			if (fate == DROP)
				sframe_remove_entry(registry, entry);
			else if (fate != KEEP)
				sframe_suspend(registry, entry, fate == SUSPEND);
		} else {
			/* Nothing has been changed yet, so begin again in the duplicate. */
			next = sframe_entry_from(mm->sframe, start);
		}
		cond_resched();
	}
}

static void review_tables(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct sframe_entry *entry, *next;

	if (!sframe_first_table(mm->sframe, start, end) || !sframe_own_or_drop_registry(mm))
		return;
	for (entry = sframe_first_table(mm->sframe, start, end); entry; entry = next) {
		next = sframe_next_table(entry, start, end);
		if (table_goes_with_text(entry))
			WRITE_ONCE(entry->mapping, NULL);
		else
			sframe_remove_entry(mm->sframe, entry);
		cond_resched();
	}
}

/**
 * sframe_munmap - end or suspend the registrations that lose a mapping
 * @mm:    the address space, write-locked, whose VMA tree is already updated
 * @start: the start of what was unmapped or mapped over
 * @end:   its end
 */
void sframe_munmap(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	if (!mm->sframe || start == end)
		return;
	mmap_assert_write_locked(mm);

	review_tables(mm, start, end);
	if (mm->sframe && (start < mm->sframe->target_start || end > mm->sframe->target_end))
		review_text(mm, start, end, UNMAPPED_OR_REPLACED);
}

/**
 * sframe_mmap - resume or end the suspended registrations whose text a new mapping is in
 * @mm:        the address space, write-locked
 * @start:     the start of the mapping
 * @len:       its length
 * @requested: the process asked for this very address
 */
void sframe_mmap(struct mm_struct *mm, unsigned long start, unsigned long len, bool requested)
{
	if (atomic_read(&sframe_nr_files))
		sframe_note_mapping(vma_lookup(mm, start));
	if (mm->sframe && unlikely(mm->sframe->nr_suspended))
		review_text(mm, start, start + len,
			    requested ? FILLED_ON_REQUEST : FILLED_BY_CHANCE);
}

/*
 * Unlike mmap(), mremap() unmaps its target before it fills it.  Put off judging
 * the text there until sframe_end_move(); the write lock is held throughout.
 * A move of several mappings begins once for each, from the lowest.
 */
void sframe_begin_move(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct sframe_entry *entry;

	mmap_assert_write_locked(mm);
	entry = mm->sframe ? sframe_entry_from(mm->sframe, start) : NULL;
	if (!entry || entry->range.text_start >= end || !sframe_own_or_drop_registry(mm))
		return;
	if (!mm->sframe->target_end)
		mm->sframe->target_start = start;
	mm->sframe->target_end = end;
}

void sframe_end_move(struct mm_struct *mm)
{
	struct sframe_registry *registry = mm->sframe;

	mmap_assert_write_locked(mm);
	/* A registry with a target is not shared, so it stays. */
	if (registry && registry->target_end) {
		review_text(mm, registry->target_start, registry->target_end, UNMAPPED_OR_REPLACED);
		registry->target_end = 0;
	}
}
