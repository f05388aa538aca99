// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The slow paths of <linux/sframe_access.h>: pages that are not mapped, and tables that
 * the kernel has no copy of.
 */
#include <linux/mm.h>
#include <linux/sframe_host.h>

#include "../arch.h"
#include "pagecache.h"

/* What these take of a walk's budget. */
#define COST_TABLE_READ		70
#define COST_COPY		110
#define COST_FIND_FILE		500

/*
 * The vDSO has no file, and a signal handler returns to it whether or not the
 * task has ever been there.
 */
static bool read_vdso(unsigned long addr, void *buf, size_t len)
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
	return true;
}

/*
 * Under RCU a VMA and a file can be reused, but stay what they are, so their
 * fields are safe to read and the sequence count says if they meant anything.
 */
static bool read_from_file(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	struct mm_struct *mm = current->mm;
	struct address_space *mapping;
	struct vm_area_struct *vma;
	struct file *file;
	unsigned int seq;
	loff_t pos;

	guard(rcu)();
	sframe_spend(memory, COST_FIND_FILE);
	vma = mmap_lock_speculate_try_begin(mm, &seq) ? vma_lookup(mm, addr) : NULL;
	file = vma ? READ_ONCE(vma->vm_file) : NULL;
	/* A change that races with this fails the retry below. */
	if (!file || !data_race(sframe_mirrors_file(vma) && len <= vma->vm_end - addr))
		return false;

	pos = sframe_pos_in_file(vma, addr);
	mapping = sframe_mapping_of(file);
	return !mmap_lock_speculate_retry(mm, seq) &&
	       sframe_read_page_cache(memory, mapping, pos, buf, len);
}

static bool wait_for_page(void *buf, unsigned long addr, size_t len)
{
	bool copied;

	pagefault_enable();
	copied = sframe_get_user(buf, addr, len);
	pagefault_disable();
	return copied;
}

/* Read at most a page, after a user access has failed. */
bool sframe_read_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len)
{
	sframe_spend(memory, SFRAME_COST_FAULT);
	if (memory->may_wait)
		return wait_for_page(buf, addr, len);
	return read_from_file(memory, addr, buf, len) || read_vdso(addr, buf, len);
}

/* A whole word is quicker to read than a part of one, unless it reaches into another page. */
static bool read_user_table(struct sframe_memory *memory, u64 addr, void *buf, size_t len)
{
	if (len <= sizeof(u64) && offset_in_page(addr) <= PAGE_SIZE - sizeof(u64))
		return sframe_get_user(buf, addr, sizeof(u64));
	sframe_spend(memory, COST_COPY);
	return sframe_get_user(buf, addr, len);
}

/* Read within @memory->table, into a @buf that has room for at least a word. */
bool sframe_read_table(struct sframe_memory *memory, u64 addr, void *buf, size_t len)
{
	struct sframe_place *table = &memory->table;

	if (!sframe_afford(memory, COST_TABLE_READ))
		return false;
	if (table->is_mapped) {
		if (read_user_table(memory, addr, buf, len))
			return true;
		if (!table->mapping)
			return sframe_read_unmapped(memory, addr, buf, len);
		sframe_spend(memory, SFRAME_COST_FAULT);
	}
	if (!table->mapping)
		return false;

	sframe_spend(memory, COST_COPY);
	if (!sframe_read_page_cache(memory, table->mapping, table->pos + (addr - table->addr), buf,
				    len))
		return false;
	/* Where one page was not mapped, the next is unlikely to be. */
	table->is_mapped = false;
	return true;
}
