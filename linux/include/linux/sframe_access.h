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

/* The current task's memory.  Running out of reads is what bounds a walk. */
struct sframe_memory {
	unsigned int reads_left;
};

static __always_inline bool sframe_read(struct sframe_memory *memory,
					u64 addr, void *buf, size_t len)
{
	if (unlikely(!memory->reads_left))
		return false;
	memory->reads_left--;
	return !copy_from_user(buf, (const void __user *)(unsigned long)addr, len);
}

#endif /* _LINUX_SFRAME_ACCESS_H */
