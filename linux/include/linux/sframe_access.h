/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that the SFrame decoder and step take from their surroundings.  User
 * space builds them by supplying another header of this name.
 */
#ifndef _LINUX_SFRAME_ACCESS_H
#define _LINUX_SFRAME_ACCESS_H

#include <linux/nospec.h>
#include <linux/types.h>
#include <linux/uaccess.h>

/* The kernel reads only the current task's memory, and passes NULL. */
struct sframe_memory;

static __always_inline bool sframe_read(const struct sframe_memory *memory,
					u64 addr, void *buf, size_t len)
{
	return !copy_from_user(buf, (const void __user *)(unsigned long)addr, len);
}

#endif /* _LINUX_SFRAME_ACCESS_H */
