/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one form in which the kernel keeps a table: as its own copy, which never changes.
 */
#ifndef _SFRAME_COPY_H
#define _SFRAME_COPY_H

#include "../format/decode.h"

#define SFRAME_MAX_COPY_SIZE	SZ_1G

/**
 * struct sframe_copy - a table in kernel memory; walks read it under RCU
 * @table:       its header, which is checked once
 * @id:          names it to the rule cache.  None is used twice, so the rules of a table that
 *               has gone need not be found and removed.
 * @users:       how many files and registrations have it
 * @nr_segments: if it is lent, for how many parts of its file
 * @segments:    those parts
 * @rcu:         for freeing it
 * @size:        of @bytes
 * @bytes:       the table
 */
struct sframe_copy {
	struct sframe_table		table;
	u64				id;
	refcount_t			users;
	unsigned int			nr_segments;
	struct stacktrace_segment	*segments;
	struct rcu_head			rcu;
	size_t				size;
	u8				bytes[];
};

size_t sframe_copy_footprint(size_t size);
struct sframe_copy *sframe_alloc_copy(size_t size, unsigned int nr_segments, gfp_t gfp);
bool sframe_check_copy(struct sframe_copy *copy);
int sframe_fill_copy(struct sframe_copy *copy, const void __user *table);
void sframe_put_copy(struct sframe_copy *copy);

#endif /* _SFRAME_COPY_H */
