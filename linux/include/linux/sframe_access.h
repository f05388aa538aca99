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
#include <linux/string.h>
#include <linux/types.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>

struct address_space;
struct sframe_range;

/* A walk's budget is in instructions, as counted on x86-64. */
#define SFRAME_COST_READ	50

#define SFRAME_LINE_SIZE	128
#define SFRAME_MAX_SPANS	4

struct sframe_span {
	unsigned long	start;
	unsigned long	end;
};

/**
 * struct sframe_unmapped - what a walk has learnt of memory that is not mapped
 * @span:      the last mapping that it read from the page cache; empty if none
 * @mapping:   the file there, or NULL; good only until the walk leaves RCU
 * @pos:       where in that file @span starts
 * @line_span: the addresses of the bytes in @line
 * @line:      the last bytes that it took from there
 * @nr_tables: how many @tables there are
 * @tables:    those that it wishes had been mapped
 */
struct sframe_unmapped {
	struct sframe_span	span;
	struct address_space	*mapping;
	loff_t			pos;
	struct sframe_span	line_span;
	u8			line[SFRAME_LINE_SIZE];
	unsigned int		nr_tables;
	struct sframe_span	tables[SFRAME_MAX_SPANS];
};

/**
 * struct sframe_memory - the current task's memory; a walk reads it with page faults disabled
 * @budget:   nothing is read once this is used up, which is what bounds a walk
 * @may_wait: the next read may have a page fault served after all
 * @in_rcu:   the whole walk is one RCU reader
 * @range:    the range whose table the walk is reading, if any
 * @unmapped: for reads that fail
 */
struct sframe_memory {
	int				budget;
	bool				may_wait;
	bool				in_rcu;
	const struct sframe_range	*range;
	struct sframe_unmapped		unmapped;
};

bool sframe_read_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len);
bool sframe_read_near_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf,
			       size_t len);

static __always_inline bool sframe_in_span(const struct sframe_span *span, unsigned long addr)
{
	return addr < span->end && addr >= span->start;
}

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
	if (unlikely(sframe_in_span(&memory->unmapped.span, addr)))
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
