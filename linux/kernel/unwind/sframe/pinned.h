/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tables whose files' pages the kernel holds on to while they are traced.  See pinned.c.
 */
#ifndef _SFRAME_PINNED_H
#define _SFRAME_PINNED_H

#include "resident.h"

struct address_space;

const struct sframe_resident_table *sframe_pinned_table(struct sframe_memory *memory,
							const struct sframe_range *range,
							u64 *generation);

#ifdef CONFIG_SFRAME_RULE_CACHE
bool sframe_pin_table(struct address_space *mapping, long long pos, size_t size, bool is_last_try);
#else
static inline bool sframe_pin_table(struct address_space *mapping, long long pos, size_t size,
				    bool is_last_try)
{
	return false;
}
#endif

#endif /* _SFRAME_PINNED_H */
