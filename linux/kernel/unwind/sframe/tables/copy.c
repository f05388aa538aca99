// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Make, check and free copies of tables.
 */
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <uapi/linux/stacktrace.h>

#include "../arch.h"
#include "copy.h"

/* Beyond this, kmalloc() would waste too much by rounding up. */
#define MAX_SLAB_SIZE	SZ_32K

static atomic64_t last_id;

/* How much memory the copy of a table of @size bytes takes. */
size_t sframe_copy_footprint(size_t size)
{
	size += sizeof(struct sframe_copy);
	return size <= MAX_SLAB_SIZE ? kmalloc_size_roundup(size) : PAGE_ALIGN(size);
}

/* The caller fills in the bytes and the segments.  @size is at most %SFRAME_MAX_COPY_SIZE. */
struct sframe_copy *sframe_alloc_copy(size_t size, unsigned int nr_segments, gfp_t gfp)
{
	size_t segments = ALIGN(sizeof(struct sframe_copy) + size, sizeof(u64));
	size_t total = segments + nr_segments * sizeof(struct stacktrace_segment);
	struct sframe_copy *copy;

	gfp |= __GFP_NOWARN;
	copy = total <= MAX_SLAB_SIZE ? kmalloc(total, gfp) : __vmalloc(total, gfp);
	if (!copy)
		return NULL;
	copy->id = atomic64_inc_return(&last_id);
	refcount_set(&copy->users, 1);
	copy->nr_segments = nr_segments;
	copy->segments = (void *)copy + segments;
	copy->size = size;
	return copy;
}

/* Walks may use @copy only if this has returned true. */
bool sframe_check_copy(struct sframe_copy *copy)
{
	return sframe_open_bytes(&copy->table, copy->bytes, copy->size) == SFRAME_OK &&
	       copy->table.abi == sframe_abi(SFRAME_ARCH_ABI);
}

/* Fill in the bytes of @copy from user space, and check it. */
int sframe_fill_copy(struct sframe_copy *copy, const void __user *table)
{
	if (copy_from_user(copy->bytes, table, copy->size))
		return -EFAULT;
	return sframe_check_copy(copy) ? 0 : -EINVAL;
}

static void free_copy(struct rcu_head *rcu)
{
	kvfree(container_of(rcu, struct sframe_copy, rcu));
}

/* @copy can be NULL.  kvfree_rcu() could keep it for seconds, beyond the limits. */
void sframe_put_copy(struct sframe_copy *copy)
{
	if (copy && refcount_dec_and_test(&copy->users))
		call_rcu_hurry(&copy->rcu, free_copy);
}
