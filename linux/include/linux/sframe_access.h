/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the SFrame decoder, step and walker read memory.  User space builds them
 * by supplying another header of this name.
 */
#ifndef _LINUX_SFRAME_ACCESS_H
#define _LINUX_SFRAME_ACCESS_H

#include <linux/hash.h>
#include <linux/nospec.h>
#include <linux/overflow.h>
#include <linux/sframe_pagecache.h>
#include <linux/sframe_types.h>
#include <linux/string.h>
#include <linux/types.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>

/* A walk's budget is in instructions, as counted on x86-64. */
#define SFRAME_COST_READ	50

/* The tables, or parts of them, that a walk wishes had been mapped. */
struct sframe_wish {
	unsigned int		nr;
	struct sframe_span	tables[4];
};

/**
 * struct sframe_memory - the current task's memory; a walk reads it with page faults disabled
 * @budget:   nothing is read once this is used up, which is what bounds a walk
 * @may_wait: the next read may have a page fault served after all
 * @range:    the range whose table the walk is reading, if any
 * @unmapped: the last mapping in which a page was not mapped; empty if none
 * @lent:     if not NULL, @unmapped is everything, and addresses are offsets into this
 * @lent_end: the end of those
 * @wish:     for a later walk
 * @view:     for reads from the page cache
 */
struct sframe_memory {
	int				budget;
	bool				may_wait;
	const struct sframe_range	*range;
	struct sframe_span		unmapped;
	const u8			*lent;
	size_t				lent_end;
	struct sframe_wish		wish;
	struct sframe_page_view		view;
};

bool sframe_read_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len);
bool sframe_read_near_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf,
			       size_t len);

static __always_inline void sframe_spend(struct sframe_memory *memory, int cost)
{
	memory->budget -= cost;
}

/* Most reads are of one word, for which a string copy takes several times as long. */
static __always_inline bool sframe_copy(void *buf, unsigned long addr, size_t len)
{
	u64 word;

	if (!statically_true(len == sizeof(word)))
		return !copy_from_user(buf, (const void __user *)addr, len);
	if (get_user(word, (const u64 __user *)addr))
		return false;
	memcpy(buf, &word, sizeof(word));
	return true;
}

static __always_inline bool sframe_read(struct sframe_memory *memory,
					u64 addr, void *buf, size_t len)
{
	if (unlikely(memory->budget <= 0))
		return false;
	sframe_spend(memory, SFRAME_COST_READ);
	if (unlikely(sframe_in_span(&memory->unmapped, addr)))
		return sframe_read_near_unmapped(memory, addr, buf, len);
	return likely(sframe_copy(buf, addr, len)) || sframe_read_unmapped(memory, addr, buf, len);
}

/*
 * A window is for a loop that reads many words and calls nothing: user access is
 * turned on once for all of them.  A word that is not mapped cannot be read.
 */
struct sframe_window {
	unsigned long	end;
};

static __always_inline bool sframe_open_window(struct sframe_window *window,
					       struct sframe_memory *memory)
{
	window->end = TASK_SIZE_MAX - sizeof(u64) + 1;
	pagefault_disable();
	if (user_read_access_begin((const void __user *)NULL, TASK_SIZE_MAX))
		return true;
	pagefault_enable();
	return false;
}

static __always_inline bool sframe_read_window(const struct sframe_window *window,
					       unsigned long addr, u64 *word)
{
	if (addr >= window->end)
		return false;
	addr = array_index_nospec(addr, window->end);
	unsafe_get_user(*word, (const u64 __user *)addr, fault);
	return true;
fault:
	return false;
}

static __always_inline void sframe_close_window(void)
{
	user_read_access_end();
	pagefault_enable();
}

#endif /* _LINUX_SFRAME_ACCESS_H */
