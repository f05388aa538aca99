/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reading a task's unmapped pages from the page cache, for the SFrame walker.
 */
#ifndef _LINUX_SFRAME_PAGECACHE_H
#define _LINUX_SFRAME_PAGECACHE_H

#include <linux/sframe_types.h>
#include <linux/types.h>

struct vm_area_struct;

#define SFRAME_LINE_SIZE	128

/**
 * struct sframe_page_view - what one read leaves for the next; zero at first
 * @in_rcu:    set by the caller, if all its reads are one RCU reader
 * @cost:      of the reads, in instructions; the caller may clear it
 * @span:      the last mapping that was read; empty if none
 * @mapping:   the file there, or NULL; good only until the caller leaves RCU
 * @pos:       where in that file @span starts
 * @line_span: the addresses of the bytes in @line
 * @line:      the last bytes that were taken from there
 */
struct sframe_page_view {
	bool			in_rcu;
	int			cost;
	struct sframe_span	span;
	struct address_space	*mapping;
	loff_t			pos;
	struct sframe_span	line_span;
	u8			line[SFRAME_LINE_SIZE];
};

#ifdef CONFIG_SFRAME_PAGE_CACHE
void sframe_note_table_file(struct sframe_range *range, struct vm_area_struct *vma);
bool sframe_read_page_cache(struct sframe_page_view *view, const struct sframe_range *reading,
			    unsigned long addr, void *buf, size_t len);
#else
static inline void sframe_note_table_file(struct sframe_range *range, struct vm_area_struct *vma)
{
	range->table_file = NULL;
}

static inline bool sframe_read_page_cache(struct sframe_page_view *view,
					  const struct sframe_range *reading,
					  unsigned long addr, void *buf, size_t len)
{
	return false;
}
#endif

#endif /* _LINUX_SFRAME_PAGECACHE_H */
