// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Read the current task's unmapped pages from the page cache.
 *
 * Nothing touches a table before it is traced, and a child of fork() starts
 * with none of its files' pages mapped.  But the pages are often in the page
 * cache, so read them there.  This runs in NMI and under any lock: it takes no
 * lock, frees nothing, and gives up where it would have to wait.
 */
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/pagemap.h>
#include <linux/percpu.h>
#include <linux/sframe_pagecache.h>
#include <linux/userfaultfd_k.h>
#include <asm/mmu_context.h>

#include "internal.h"
#include "ranges.h"

/* In instructions. */
#define COST_VIEW	500
#define COST_LINE	300

/* Task, softirq, hardirq and NMI: a read in one can interrupt a read in another. */
#define NR_CONTEXTS	4

/* Each context of a CPU holds one folio at a time.  A read that finds it taken does without. */
struct held_folio {
	struct folio	*folio;
	struct irq_work	free_work;
};

static void free_held_folio(struct irq_work *work)
{
	struct held_folio *held = container_of(work, struct held_folio, free_work);

	__folio_put(held->folio);
	WRITE_ONCE(held->folio, NULL);
}

static DEFINE_PER_CPU(struct held_folio, held_folios[NR_CONTEXTS]) = {
	[0 ... NR_CONTEXTS - 1].free_work = IRQ_WORK_INIT(free_held_folio),
};

static bool hold_folio(unsigned int context, struct folio *folio)
{
	if (this_cpu_cmpxchg(held_folios[context].folio, NULL, folio))
		return false;
	if (folio_try_get(folio))
		return true;
	this_cpu_write(held_folios[context].folio, NULL);
	return false;
}

/* If the file was truncated meanwhile, this is the last reference. */
static void release_folio(unsigned int context, struct folio *folio)
{
	if (folio_put_testzero(folio))
		irq_work_queue(this_cpu_ptr(&held_folios[context].free_work));
	else
		this_cpu_write(held_folios[context].folio, NULL);
}

/* The bytes must lie within one page. */
static bool read_page(struct address_space *mapping, loff_t pos, void *buf, size_t len)
{
	XA_STATE(xas, &mapping->i_pages, pos >> PAGE_SHIFT);
	unsigned int context = interrupt_context_level();
	struct folio *folio = xas_load(&xas);
	bool valid;

	guard(preempt)();
	if (!folio || xa_is_internal(folio) || xa_is_value(folio) || !hold_folio(context, folio))
		return false;

	valid = folio == xas_reload(&xas) && folio_test_uptodate(folio) &&
		!folio_contain_hwpoisoned_page(folio) && pos + len <= i_size_read(mapping->host) &&
		!copy_mc_to_kernel(buf, folio_address(folio) + offset_in_folio(folio, pos), len);
	release_folio(context, folio);
	return valid;
}

/* Would a load from a page of @vma that is not mapped get the task the bytes of the file? */
static bool mirrors_file(struct vm_area_struct *vma)
{
	const vm_flags_t special = VM_MAYSHARE | VM_SPECIAL | VM_HUGETLB | VM_MAYBE_GUARD;

	return (vma->vm_flags & (VM_READ | special)) == VM_READ &&
	       (!vma->anon_vma || sframe_was_never_writable(vma)) && !userfaultfd_armed(vma) &&
	       arch_vma_access_permitted(vma, false, false, false);
}

static loff_t pos_in_file(const struct vm_area_struct *vma, unsigned long addr)
{
	return ((loff_t)READ_ONCE(vma->vm_pgoff) << PAGE_SHIFT) + (addr - READ_ONCE(vma->vm_start));
}

/* When @range is registered, under the mmap lock.  @vma holds the start of its table. */
void sframe_note_table_file(struct sframe_range *range, struct vm_area_struct *vma)
{
	range->table_file = NULL;
	if (vma->vm_file && mirrors_file(vma) && range->table_end <= vma->vm_end) {
		range->table_file = vma->vm_file->f_mapping;
		range->table_pos = pos_in_file(vma, range->table_start);
	}
}

/*
 * While the mappings change, no VMA can be trusted to say which file it maps.  But
 * a range forgets its table's file before the mapping lets go of it, so that can.
 */
static bool view_table(struct sframe_page_view *view, const struct sframe_range *reading,
		       unsigned long addr)
{
	struct sframe_range range;

	view->cost += COST_VIEW;
	if (!sframe_in_table(reading, addr) ||
	    !sframe_find_range(reading->text_start, &range) || !sframe_in_table(&range, addr) ||
	    range.table_file != reading->table_file)
		return false;

	view->span = (struct sframe_span){ range.table_start, range.table_end };
	view->mapping = range.table_file;
	view->pos = range.table_pos;
	return view->mapping;
}

/*
 * Under RCU a VMA and a file can be reused, but stay what they are, so their
 * fields are safe to read and the sequence count says if they meant anything.
 */
static bool view_file(struct sframe_page_view *view, const struct sframe_range *reading,
		      unsigned long addr)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	struct file *file;
	unsigned int seq;
	bool is_quiet;

	if (sframe_in_table(reading, addr) && reading->is_held)
		return view_table(view, reading, addr);

	view->cost += COST_VIEW;
	is_quiet = mmap_lock_speculate_try_begin(mm, &seq);
	vma = vma_lookup(mm, addr);
	file = vma ? READ_ONCE(vma->vm_file) : NULL;
	/* A change that races with this fails the retry below. */
	if (!file || !data_race(mirrors_file(vma)))
		return false;

	view->span = (struct sframe_span){ READ_ONCE(vma->vm_start), READ_ONCE(vma->vm_end) };
	view->pos = pos_in_file(vma, view->span.start);
	view->mapping = READ_ONCE(file->f_mapping);
	if (!is_quiet || mmap_lock_speculate_retry(mm, seq))
		return view_table(view, reading, addr);
	return true;
}

/* A search ends in many reads that are close together, so take in those around @addr. */
static bool read_line(struct sframe_page_view *view, unsigned long addr)
{
	unsigned long start = max(ALIGN_DOWN(addr, SFRAME_LINE_SIZE), view->span.start);
	unsigned long end = min(ALIGN(addr + 1, SFRAME_LINE_SIZE), view->span.end);
	loff_t pos = view->pos + (start - view->span.start);
	loff_t in_file = i_size_read(view->mapping->host) - pos;

	view->cost += COST_LINE;
	end = start + clamp_t(loff_t, in_file, 0, end - start);
	if (addr >= end || !read_page(view->mapping, pos, view->line, end - start)) {
		view->line_span.end = 0;
		return false;
	}
	view->line_span = (struct sframe_span){ start, end };
	return true;
}

/**
 * sframe_read_page_cache - read what a load from an unmapped page would give
 * @view:    what the last read has left; its cost is added to
 * @reading: the range whose table is being read, or NULL
 * @addr:    where in the current task's memory
 * @buf:     gets the bytes
 * @len:     how many
 *
 * Return: false if the bytes are not in memory, or may not be the file's.
 */
bool sframe_read_page_cache(struct sframe_page_view *view, const struct sframe_range *reading,
			    unsigned long addr, void *buf, size_t len)
{
	/* The file can be unmapped at any time, but its inode outlives an RCU reader. */
	guard(rcu)();
	if (!(view->in_rcu && view->mapping && sframe_in_span(&view->span, addr)) &&
	    !view_file(view, reading, addr)) {
		view->mapping = NULL;
		view->span.end = 0;
		return false;
	}

	while (len) {
		size_t part;

		if (!sframe_in_span(&view->line_span, addr) &&
		    !(sframe_in_span(&view->span, addr) && read_line(view, addr)))
			return false;
		part = min(len, view->line_span.end - addr);
		memcpy(buf, view->line + array_index_nospec(addr - view->line_span.start,
							    SFRAME_LINE_SIZE), part);
		addr += part;
		buf += part;
		len -= part;
	}
	return true;
}
