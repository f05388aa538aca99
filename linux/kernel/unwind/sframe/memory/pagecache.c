// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Read a file's bytes from the page cache, in a walk.
 *
 * Nothing touches a table before it is traced, and a child of fork() starts with none
 * of its files' pages mapped.  But the pages are often in the page cache.  This runs in
 * NMI and under any lock: it takes no lock, frees nothing, and gives up where it would
 * have to wait.
 */
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/percpu.h>
#include <linux/userfaultfd_k.h>
#include <asm/mmu_context.h>

#include "pagecache.h"

/* What it takes of a walk's budget to fill the line. */
#define COST_LINE	300

/* Task, softirq, hardirq and NMI: a read in one can interrupt a read in another. */
#define NR_CONTEXTS	4

/* Each context of a CPU takes one folio at a time.  A read that finds it busy does without. */
struct taken_folio {
	struct folio	*folio;
	struct irq_work	free_work;
};

static void free_taken_folio(struct irq_work *work)
{
	struct taken_folio *taken = container_of(work, struct taken_folio, free_work);

	__folio_put(taken->folio);
	WRITE_ONCE(taken->folio, NULL);
}

static DEFINE_PER_CPU(struct taken_folio, taken_folios[NR_CONTEXTS]) = {
	[0 ... NR_CONTEXTS - 1].free_work = IRQ_WORK_INIT(free_taken_folio),
};

#ifdef MODULE
/* Call this once there can be no more reads. */
void sframe_finish_reads(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		for (unsigned int context = 0; context < NR_CONTEXTS; context++)
			irq_work_sync(per_cpu_ptr(&taken_folios[context].free_work, cpu));
}
#endif

static bool take_folio(unsigned int context, struct folio *folio)
{
	if (this_cpu_cmpxchg(taken_folios[context].folio, NULL, folio))
		return false;
	if (folio_try_get(folio))
		return true;
	this_cpu_write(taken_folios[context].folio, NULL);
	return false;
}

/* If the file was truncated meanwhile, this is the last reference. */
static void release_folio(unsigned int context, struct folio *folio)
{
	if (folio_put_testzero(folio))
		irq_work_queue(this_cpu_ptr(&taken_folios[context].free_work));
	else
		this_cpu_write(taken_folios[context].folio, NULL);
}

/* The bytes must lie within one page. */
static bool read_page(struct address_space *mapping, loff_t pos, void *buf, size_t len)
{
	XA_STATE(xas, &mapping->i_pages, pos >> PAGE_SHIFT);
	unsigned int context = interrupt_context_level();
	struct folio *folio = xas_load(&xas);
	bool valid;

	guard(preempt)();
	if (!folio || xa_is_internal(folio) || xa_is_value(folio) || !take_folio(context, folio))
		return false;

	valid = folio == xas_reload(&xas) && folio_test_uptodate(folio) &&
		!folio_contain_hwpoisoned_page(folio) && pos + len <= i_size_read(mapping->host) &&
		!copy_mc_to_kernel(buf, folio_address(folio) + offset_in_folio(folio, pos), len);
	release_folio(context, folio);
	return valid;
}

/*
 * Would a load from a page of @vma that is not mapped get the task the bytes of the file?
 * A private mapping that was never writable, and so never accounted, differs from its file
 * only by what was forced into it, such as breakpoints.
 */
bool sframe_mirrors_file(struct vm_area_struct *vma)
{
	const vm_flags_t special = VM_MAYSHARE | VM_SPECIAL | VM_HUGETLB | VM_MAYBE_GUARD;

	return vma->vm_file && (vma->vm_flags & (VM_READ | special)) == VM_READ &&
	       !(vma->anon_vma && (vma->vm_flags & (VM_WRITE | VM_ACCOUNT | VM_NORESERVE))) &&
	       !userfaultfd_armed(vma) && arch_vma_access_permitted(vma, false, false, false);
}

static bool fill_line(struct sframe_line *line, struct address_space *mapping, loff_t pos)
{
	loff_t start = ALIGN_DOWN(pos, SFRAME_LINE_SIZE);
	loff_t end = min(start + SFRAME_LINE_SIZE, i_size_read(mapping->host));

	line->span = (struct sframe_span){ start, end };
	line->mapping = pos < end && read_page(mapping, start, line->bytes, end - start) ? mapping :
											   NULL;
	return line->mapping;
}

/* Call this under RCU, which an inode outlives.  Return false if the bytes are not in memory. */
bool sframe_read_page_cache(struct sframe_memory *memory, struct address_space *mapping, loff_t pos,
			    void *buf, size_t len)
{
	struct sframe_line *line = &memory->line;

	while (len) {
		size_t part;

		if (line->mapping != mapping || !sframe_in_span(&line->span, pos)) {
			sframe_spend(memory, COST_LINE);
			if (!fill_line(line, mapping, pos))
				return false;
		}
		part = min_t(size_t, len, line->span.end - pos);
		memcpy(buf, line->bytes + pos % SFRAME_LINE_SIZE, part);
		pos += part;
		buf += part;
		len -= part;
	}
	return true;
}
