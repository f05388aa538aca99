// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The slow path of <linux/sframe_access.h>: reads of pages that are not mapped.
 */
#include <linux/mm.h>
#include <linux/sframe_access.h>
#include <linux/sizes.h>

#include "arch.h"

/* What these take of a walk's budget. */
#define COST_FAULT	1200
#define COST_COPY	130

/* Twice the table of LLVM. */
#define MAX_PREFETCH	SZ_16M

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
	memory->unmapped = (struct sframe_span){ base, base + size };
	return true;
}

static bool read_page_cache(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	bool found = sframe_read_page_cache(&memory->view, memory->range, addr, buf, len);

	sframe_spend(memory, memory->view.cost);
	memory->view.cost = 0;
	memory->unmapped = memory->view.span;
	return found;
}

static void wish_for_table(struct sframe_memory *memory, unsigned long addr)
{
	struct sframe_wish *wish = &memory->wish;
	const struct sframe_range *range = memory->range;
	unsigned long start;

	if (!sframe_in_table(range, addr) || wish->nr == ARRAY_SIZE(wish->tables))
		return;
	for (unsigned int i = 0; i < wish->nr; i++)
		if (sframe_in_span(&wish->tables[i], addr))
			return;

	start = addr - (addr - range->table_start) % MAX_PREFETCH;
	wish->tables[wish->nr++] =
		(struct sframe_span){ start, min(start + MAX_PREFETCH, range->table_end) };
}

static bool wait_for_page(void *buf, unsigned long addr, size_t len)
{
	bool copied;

	pagefault_enable();
	copied = sframe_copy(buf, addr, len);
	pagefault_disable();
	return copied;
}

/* Read at most a page, after a user access has failed. */
bool sframe_read_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	sframe_spend(memory, COST_FAULT);
	if (memory->may_wait)
		return wait_for_page(buf, addr, len);
	wish_for_table(memory, addr);
	return read_page_cache(memory, addr, buf, len) || read_vdso(memory, addr, buf, len);
}

static bool read_lent(const struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	if (len > memory->lent_end || addr > memory->lent_end - len)
		return false;
	memcpy(buf, memory->lent + array_index_nospec(addr, memory->lent_end - len + 1), len);
	return true;
}

/*
 * The same, before any access: where one page was not mapped, the next is unlikely
 * to be.  But code can have a breakpoint that its file has not.
 */
bool sframe_read_near_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf,
			       size_t len)
{
	if (IS_ENABLED(CONFIG_SFRAME_LENDING) && memory->lent)
		return read_lent(memory, addr, buf, len);
	sframe_spend(memory, COST_COPY);
	if (!memory->may_wait && sframe_in_table(memory->range, addr) &&
	    (read_page_cache(memory, addr, buf, len) || read_vdso(memory, addr, buf, len)))
		return true;
	return sframe_copy(buf, addr, len) || sframe_read_unmapped(memory, addr, buf, len);
}
