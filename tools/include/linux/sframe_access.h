/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stands in for the kernel's header of this name, so that the kernel's SFrame
 * decoder, step and walker compile in user space.
 */
#ifndef _LINUX_SFRAME_ACCESS_H
#define _LINUX_SFRAME_ACCESS_H

#include <assert.h>
#include <endian.h>
#include <linux/sframe_types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

/* These have no use here. */
typedef int atomic_t, refcount_t, gfp_t;
struct rcu_head {
	void *unused;
};

#define __uninitialized
#define __user
#define noinline_for_stack __attribute__((noinline))
#define rcu_read_lock() ((void)0)
#define rcu_read_unlock() ((void)0)

#define GOLDEN_RATIO_32 0x61c88647U

#define array_index_nospec(index, size) (index)
#define check_add_overflow __builtin_add_overflow
#define check_sub_overflow __builtin_sub_overflow
#define get_unaligned(pointer) (((const struct __attribute__((packed)) { typeof(*(pointer)) it; } *)(pointer))->it)
#define fls(word) ((word) ? 32 - __builtin_clz(word) : 0)
#define min(a, b) ({ typeof(a) a_ = (a), b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b) ({ typeof(a) a_ = (a), b_ = (b); a_ > b_ ? a_ : b_; })
#define READ_ONCE(from) (from)
#define WRITE_ONCE(to, value) ((to) = (value))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define DEFINE_GET_UNALIGNED(order, bits)					\
	static inline u##bits get_unaligned_##order##bits(const void *bytes)	\
	{									\
		u##bits value;							\
										\
		memcpy(&value, bytes, sizeof(value));				\
		return order##bits##toh(value);					\
	}

DEFINE_GET_UNALIGNED(be, 16)
DEFINE_GET_UNALIGNED(be, 32)
DEFINE_GET_UNALIGNED(be, 64)
DEFINE_GET_UNALIGNED(le, 16)
DEFINE_GET_UNALIGNED(le, 32)
DEFINE_GET_UNALIGNED(le, 64)

#define SFRAME_COST_FAULT 1200

/* The @size bytes at @bytes, which the target program sees at @addr.  Reads cost nothing. */
struct sframe_memory {
	const void		*bytes;
	u64			addr;
	size_t			size;
	int			budget;
	bool			may_wait;
	u64			thread;
	struct sframe_place	table;
};

static inline void sframe_spend(struct sframe_memory *memory, int cost)
{
	memory->budget -= cost;
}

static inline bool sframe_afford(const struct sframe_memory *memory __attribute__((unused)),
				 int cost __attribute__((unused)))
{
	return true;
}

static inline bool sframe_read(const struct sframe_memory *memory, u64 addr,
			       void *buf, size_t len)
{
	u64 offset = addr - memory->addr;

	if (offset > memory->size || len > memory->size - offset)
		return false;
	memcpy(buf, (const u8 *)memory->bytes + offset, len);
	return true;
}

#define sframe_read_table sframe_read

struct sframe_window {
	struct sframe_memory memory;
};

static inline bool sframe_open_window(struct sframe_window *window,
				      const struct sframe_memory *memory)
{
	window->memory = *memory;
	return memory->size >= sizeof(u64);
}

static inline bool sframe_read_window(const struct sframe_window *window, u64 addr, u64 *word)
{
	u64 offset = addr - window->memory.addr;

	if (unlikely(offset > window->memory.size - sizeof(*word)))
		return false;
	memcpy(word, (const u8 *)window->memory.bytes + offset, sizeof(*word));
	return true;
}

#define sframe_read_slot sframe_read_window

static inline void sframe_close_window(void)
{
}

#define sframe_reopen_window sframe_close_window

#endif /* _LINUX_SFRAME_ACCESS_H */
