// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The slow path of <linux/sframe_access.h>: reads of pages that are not mapped.
 */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sframe_access.h>

#include "arch.h"
#include "internal.h"

/* What these take of a walk's budget. */
#define COST_COPY	130
#define COST_RESIDENT	45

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

/* Ask for @range's table; of a very large one, for the part around @addr. */
void sframe_wish_for_table(struct sframe_memory *memory, const struct sframe_range *range,
			   unsigned long addr)
{
	struct sframe_wish *wish = &memory->wish;
	unsigned long start;

	if (!sframe_in_table(range, addr) || wish->nr == ARRAY_SIZE(wish->tables))
		return;
	for (unsigned int i = 0; i < wish->nr; i++)
		if (wish->tables[i].text == range->text_start)
			return;

	start = addr - (addr - range->table_start) % SFRAME_MAX_WANTED;
	wish->tables[wish->nr++] = (struct sframe_wanted){
		range->text_start, { start, min(start + SFRAME_MAX_WANTED, range->table_end) }
	};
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
	sframe_spend(memory, SFRAME_COST_FAULT);
	if (memory->may_wait)
		return wait_for_page(buf, addr, len);
	if (read_page_cache(memory, addr, buf, len) || read_vdso(memory, addr, buf, len))
		return true;
	sframe_wish_for_table(memory, memory->range, addr);
	return false;
}

static bool read_resident(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	size_t size = memory->resident_size;

	sframe_spend(memory, COST_RESIDENT);
	if (len > size || addr > size - len)
		return false;
	memcpy(buf, memory->resident + array_index_nospec(addr, size - len + 1), len);
	return true;
}

static bool wait_for_file(const struct sframe_range *range, unsigned long addr, void *buf,
			  size_t len)
{
	struct file *file = sframe_get_held_file(range->text_start);
	loff_t pos = addr - range->table_start;
	bool copied;

	if (!file)
		return false;
	pagefault_enable();
	copied = sframe_mapped_inode(file)->i_mapping == range->table_file &&
		 kernel_read(file, buf, len, &pos) == len;
	pagefault_disable();
	fput(file);
	return copied;
}

static bool read_held(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	const struct sframe_range *range = memory->range;
	bool found = read_page_cache(memory, addr, buf, len);

	memory->unmapped = (struct sframe_span){ range->table_start, range->table_end };
	if (found)
		return true;
	sframe_wish_for_table(memory, range, addr);
	sframe_spend(memory, SFRAME_COST_FAULT);
	return memory->may_wait && wait_for_file(range, addr, buf, len);
}

/*
 * The same, before any access: where one page was not mapped, the next is unlikely
 * to be.  But code can have a breakpoint that its file has not.
 */
bool sframe_read_near_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf,
			       size_t len)
{
	if (memory->resident)
		return read_resident(memory, addr, buf, len);
	sframe_spend(memory, COST_COPY);
	if (sframe_in_table(memory->range, addr) && memory->range->is_held)
		return read_held(memory, addr, buf, len);
	if (!memory->may_wait && sframe_in_table(memory->range, addr) &&
	    (read_page_cache(memory, addr, buf, len) || read_vdso(memory, addr, buf, len)))
		return true;
	return sframe_copy(buf, addr, len) || sframe_read_unmapped(memory, addr, buf, len);
}
