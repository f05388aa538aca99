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

/**
 * struct sframe_memory - the current task's memory
 * @reads_left:   running out of these is what bounds a walk
 * @nofault:      page faults are disabled, so fall back on the page cache
 * @cached_start: the last mapping that was read from there; 0 if none was
 * @cached_end:   the end of that mapping
 */
struct sframe_memory {
	unsigned int	reads_left;
	bool		nofault;
	unsigned long	cached_start;
	unsigned long	cached_end;
};

bool sframe_read_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len);
bool sframe_read_near_unmapped(struct sframe_memory *memory, unsigned long addr, void *buf,
			       size_t len);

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
	if (unlikely(!memory->reads_left))
		return false;
	memory->reads_left--;
	if (unlikely(addr < memory->cached_end && addr >= memory->cached_start))
		return sframe_read_near_unmapped(memory, addr, buf, len);
	return likely(sframe_copy(buf, addr, len)) ||
	       (memory->nofault && sframe_read_unmapped(memory, addr, buf, len));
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
