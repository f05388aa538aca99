/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the SFrame decoder, step and walker read memory.  User space builds them
 * by supplying another header of this name.
 */
#ifndef _LINUX_SFRAME_ACCESS_H
#define _LINUX_SFRAME_ACCESS_H

#include <linux/hash.h>
#include <linux/minmax.h>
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
#define SFRAME_COST_FAULT	1200

/* No more of a table is read or pinned at once.  It is eight times that of LLVM. */
#define SFRAME_MAX_WANTED	(64 << 20)

/* A table, or a part of one, that a walk wishes had been at hand.  @text is in its range. */
struct sframe_wanted {
	unsigned long		text;
	struct sframe_span	table;
};

struct sframe_wish {
	unsigned int		nr;
	struct sframe_wanted	tables[4];
};

/**
 * struct sframe_memory - the current task's memory; a walk reads it with page faults disabled
 * @budget:        nothing is read once this is used up, which is what bounds a walk
 * @may_wait:      the next read may have a page fault served after all
 * @range:         the range whose table the walk is reading, if any
 * @unmapped:      the last mapping in which a page was not mapped; empty if none
 * @resident:      if not NULL, @unmapped is everything, and addresses are offsets into this
 * @resident_size: the end of those
 * @wish:          for a later walk
 * @view:          for reads from the page cache
 */
struct sframe_memory {
	int				budget;
	bool				may_wait;
	const struct sframe_range	*range;
	struct sframe_span		unmapped;
	const u8			*resident;
	size_t				resident_size;
	struct sframe_wish		wish;
	struct sframe_page_view		view;
};

void sframe_wish_for_table(struct sframe_memory *memory, const struct sframe_range *range,
			   unsigned long addr);
bool sframe_read_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len);
bool sframe_read_near_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf,
			       size_t len);

static __always_inline void sframe_spend(struct sframe_memory *memory, int cost)
{
	memory->budget -= cost;
}

/* Send all reads to @bytes.  They go by the slow path, so that the quick one need not know. */
static inline void sframe_divert_reads(struct sframe_memory *memory, const u8 *bytes, size_t size)
{
	memory->unmapped = (struct sframe_span){ 0, ULONG_MAX };
	memory->resident = bytes;
	memory->resident_size = size;
}

/* Call this before reading @memory->range's table.  All held tables have the same addresses. */
static inline void sframe_begin_table(struct sframe_memory *memory)
{
	const struct sframe_range *range = memory->range;

	if (!range->is_held)
		return;
	memory->unmapped = (struct sframe_span){ range->table_start, range->table_end };
	if (memory->view.mapping != range->table_file) {
		memory->view.mapping = NULL;
		memory->view.line_span.end = 0;
	}
}

static inline void sframe_restore_reads(struct sframe_memory *memory)
{
	memory->unmapped = memory->view.span;
	memory->resident = NULL;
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
 * turned on once for all of them.  Page faults must be disabled, as they are in a walk.
 */
struct sframe_window {
	unsigned long		end;
	struct sframe_memory	*memory;
};

static __always_inline bool sframe_open_window(struct sframe_window *window,
					       struct sframe_memory *memory)
{
	window->memory = memory;
	window->end = TASK_SIZE_MAX - sizeof(u64) + 1;
	return user_read_access_begin((const void __user *)NULL, TASK_SIZE_MAX);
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
	sframe_spend(window->memory, SFRAME_COST_FAULT);
	return false;
}

/* The same where a rule has given @addr.  This is quicker, unless @addr is not a user's. */
static __always_inline bool sframe_read_slot(const struct sframe_window *window, unsigned long addr,
					     u64 *word)
{
	const u64 __user *slot = (const u64 __user *)addr;

	if (!can_do_masked_user_access())
		return sframe_read_window(window, addr, word);
	slot = mask_user_address(slot);
	unsafe_get_user(*word, slot, fault);
	return true;
fault:
	sframe_spend(window->memory, SFRAME_COST_FAULT);
	return false;
}

static __always_inline void sframe_close_window(void)
{
	user_read_access_end();
}

#endif /* _LINUX_SFRAME_ACCESS_H */
