/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a walk can learn of a mapping's file, without a page fault.
 */
#ifndef _SFRAME_PAGECACHE_H
#define _SFRAME_PAGECACHE_H

#include <linux/mm.h>
#include <linux/sframe_access.h>

bool sframe_mirrors_file(struct vm_area_struct *vma);
bool sframe_read_page_cache(struct sframe_memory *memory, struct address_space *mapping, loff_t pos,
			    void *buf, size_t len);
void sframe_finish_reads(void);

static inline loff_t sframe_pos_in_file(const struct vm_area_struct *vma, unsigned long addr)
{
	return ((loff_t)READ_ONCE(vma->vm_pgoff) << PAGE_SHIFT) + (addr - READ_ONCE(vma->vm_start));
}

#endif /* _SFRAME_PAGECACHE_H */
