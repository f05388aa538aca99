// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Read the current task's memory where no page fault can be served.
 *
 * Nothing touches a table before it is traced, and a child of fork() starts
 * with none of its files' pages mapped.  But the pages are often in the page
 * cache, so read them there.  This runs in NMI and under any lock: it takes no
 * lock, frees nothing, and gives up where it would have to wait.
 */
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/percpu.h>
#include <linux/sframe_access.h>
#include <linux/userfaultfd_k.h>
#include <asm/mmu_context.h>

#include "arch.h"

/* In plain reads, so that a walk's budget bounds its time. */
#define FAULT_COST	32
#define CACHE_COST	4

/* Task, softirq, hardirq and NMI: a read in one can interrupt a read in another. */
#define NR_CONTEXTS	4

/* Each context of a CPU holds one folio at a time.  A read that finds it taken does without. */
struct held_folio {
	struct folio	*folio;
	struct irq_work	free_work;
};

/* What was true of a VMA for as long as its address space stays at @seq. */
struct file_view {
	unsigned long		start;
	unsigned long		end;
	pgoff_t			pgoff;
	struct address_space	*mapping;
	unsigned int		seq;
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
		!folio_contain_hwpoisoned_page(folio) && pos + len <= i_size_read(mapping->host);
	if (valid)
		memcpy(buf, folio_address(folio) + offset_in_folio(folio, pos), len);
	release_folio(context, folio);
	return valid;
}

/* Would a load from any page of @vma get the task the bytes of the file? */
static bool mirrors_file(struct vm_area_struct *vma)
{
	const vm_flags_t special = VM_MAYSHARE | VM_SPECIAL | VM_HUGETLB | VM_MAYBE_GUARD;

	return (vma->vm_flags & (VM_READ | special)) == VM_READ && !vma->anon_vma &&
	       !userfaultfd_armed(vma) && arch_vma_access_permitted(vma, false, false, false);
}

/*
 * Under RCU a VMA and a file can be reused, but stay what they are, so their
 * fields are safe to read and the sequence count says if they meant anything.
 */
static bool view_file(struct mm_struct *mm, unsigned long addr, struct file_view *view)
{
	struct vm_area_struct *vma;
	struct file *file;

	if (!mmap_lock_speculate_try_begin(mm, &view->seq))
		return false;
	vma = vma_lookup(mm, addr);
	file = vma ? READ_ONCE(vma->vm_file) : NULL;
	/* A change that races with this fails the retry below. */
	if (!file || !data_race(mirrors_file(vma)))
		return false;

	view->start = READ_ONCE(vma->vm_start);
	view->end = READ_ONCE(vma->vm_end);
	view->pgoff = READ_ONCE(vma->vm_pgoff);
	view->mapping = READ_ONCE(file->f_mapping);
	return !mmap_lock_speculate_retry(mm, view->seq);
}

/* The file can be unmapped at any time, but its inode outlives an RCU reader. */
static bool read_page_cache(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	struct mm_struct *mm = current->mm;
	struct file_view view;
	size_t first;
	loff_t pos;

	guard(rcu)();
	if (!view_file(mm, addr, &view) || len > view.end - addr)
		return false;

	pos = ((loff_t)view.pgoff << PAGE_SHIFT) + (addr - view.start);
	first = min(len, PAGE_SIZE - offset_in_page(addr));
	if (!read_page(view.mapping, pos, buf, first) ||
	    (first < len && !read_page(view.mapping, pos + first, buf + first, len - first)) ||
	    mmap_lock_speculate_retry(mm, view.seq))
		return false;

	memory->cached_start = view.start;
	memory->cached_end = view.end;
	return true;
}

/*
 * The vDSO has no file, and a signal handler returns to it whether or not the
 * task has ever been there.
 */
static bool read_vdso(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	struct vm_area_struct *vma;
	unsigned long base;
	const void *image;
	size_t size;

	image = sframe_arch_vdso(&base, &size);
	if (len > size || addr - base > size - len)
		return false;

	guard(rcu)();
	vma = vma_lookup(current->mm, addr);
	/* A race can at worst give the wrong public bytes. */
	if (!vma || data_race(vma->vm_start != base || vma->vm_file || vma->anon_vma ||
			      !(vma->vm_flags & VM_DONTEXPAND)))
		return false;

	memcpy(buf, image + array_index_nospec(addr - base, size - len + 1), len);
	memory->cached_start = base;
	memory->cached_end = base + size;
	return true;
}

static bool read_backing(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	return read_page_cache(memory, addr, buf, len) || read_vdso(memory, addr, buf, len);
}

static void charge(struct sframe_memory *memory, unsigned int cost)
{
	memory->reads_left -= min(cost, memory->reads_left);
}

/* Read at most a page, after a user access has failed with page faults disabled. */
bool sframe_read_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	charge(memory, FAULT_COST);
	return read_backing(memory, addr, buf, len);
}

/* The same, before any access: where one page was not mapped, the next is unlikely to be. */
bool sframe_read_near_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf,
			       size_t len)
{
	charge(memory, CACHE_COST);
	if (read_backing(memory, addr, buf, len) || sframe_copy(buf, addr, len))
		return true;
	charge(memory, FAULT_COST);
	return false;
}
