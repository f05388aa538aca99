/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the SFrame decoder, step and walker read memory.  User space builds them
 * by supplying another header of this name.
 */
#ifndef _LINUX_SFRAME_ACCESS_H
#define _LINUX_SFRAME_ACCESS_H

#include <linux/nospec.h>
#include <linux/string.h>
#include <linux/types.h>
#include <linux/uaccess.h>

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

bool sframe_read_nofault(struct sframe_memory *memory, unsigned long addr, void *buf, size_t len);

static __always_inline bool sframe_read(struct sframe_memory *memory,
					u64 addr, void *buf, size_t len)
{
	if (unlikely(!memory->reads_left))
		return false;
	memory->reads_left--;
	if (memory->nofault)
		return sframe_read_nofault(memory, addr, buf, len);
	return !copy_from_user(buf, (const void __user *)(unsigned long)addr, len);
}

#endif /* _LINUX_SFRAME_ACCESS_H */
