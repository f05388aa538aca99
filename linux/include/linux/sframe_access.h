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
#include <linux/rcupdate.h>
#include <linux/refcount.h>
#include <linux/sframe_types.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/types.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>

/* A walk's budget is in instructions, as counted on x86-64. */
#define SFRAME_COST_READ	50
#define SFRAME_COST_FAULT	1200

#define SFRAME_LINE_SIZE	128

/* The last bytes that were read from the page cache.  @mapping is only ever compared. */
struct sframe_line {
	const struct address_space	*mapping;
	struct sframe_span		span;
	u8				bytes[SFRAME_LINE_SIZE];
};

/**
 * struct sframe_memory - the current task's memory; a walk reads it with page faults disabled
 * @budget:   nothing is read once this is used up, which is what bounds a walk
 * @may_wait: the next read may have a page fault served after all
 * @thread:   the thread pointer, or 0
 * @table:    what sframe_read_table() reads
 * @line:     a search ends in many reads that are close together
 */
struct sframe_memory {
	int			budget;
	bool			may_wait;
	u64			thread;
	struct sframe_place	table;
	struct sframe_line	line;
};

bool sframe_read_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len);
bool sframe_read_table(struct sframe_memory *memory, u64 addr, void *buf, size_t len);

static __always_inline void sframe_spend(struct sframe_memory *memory, int cost)
{
	memory->budget -= cost;
}

/* The same, but return whether the budget had that much. */
static __always_inline bool sframe_afford(struct sframe_memory *memory, int cost)
{
	return likely((memory->budget -= cost) >= 0);
}

/* Most reads are of one word, for which a string copy takes several times as long. */
static __always_inline bool sframe_get_user(void *buf, unsigned long addr, size_t len)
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
	return likely(sframe_get_user(buf, addr, len)) ||
	       sframe_read_unmapped(memory, addr, buf, len);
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

/* After closing it for a call.  This succeeds as it has before, but objtool cannot know that. */
static __always_inline void sframe_reopen_window(void)
{
	while (!user_read_access_begin((const void __user *)NULL, TASK_SIZE_MAX))
		cpu_relax();
}

#endif /* _LINUX_SFRAME_ACCESS_H */
