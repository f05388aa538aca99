/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stands in for the kernel's header of this name, so that the kernel's SFrame
 * decoder, step and walker compile in user space.
 */
#ifndef _LINUX_SFRAME_ACCESS_H
#define _LINUX_SFRAME_ACCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int32_t s32;
typedef int64_t s64;

#define array_index_nospec(index, size) (index)

/* The @size bytes at @bytes, which the target program sees at @addr. */
struct sframe_memory {
	const void	*bytes;
	u64		addr;
	size_t		size;
};

static inline bool sframe_read(const struct sframe_memory *memory, u64 addr,
			       void *buf, size_t len)
{
	u64 offset = addr - memory->addr;

	if (offset > memory->size || len > memory->size - offset)
		return false;
	memcpy(buf, (const u8 *)memory->bytes + offset, len);
	return true;
}

#endif /* _LINUX_SFRAME_ACCESS_H */
