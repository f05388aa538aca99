/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tables that lie in the kernel's address space, where reading takes no user access.
 */
#ifndef _SFRAME_RESIDENT_H
#define _SFRAME_RESIDENT_H

#include "cached_rule.h"

/**
 * struct sframe_resident_table - a table that is lent or pinned; it lasts for an RCU reader
 * @bytes:    the table.  It can still change, if these are a file's pages.
 * @size:     how many there are
 * @header:   its checked header, as if it lay at address 0
 * @is_quick: sframe_decode_quickly() can read it
 */
struct sframe_resident_table {
	const u8		*bytes;
	size_t			size;
	struct sframe_table	header;
	bool			is_quick;
};

/* resident.c */
bool sframe_open_resident(struct sframe_resident_table *table, const u8 *bytes, size_t size);
enum sframe_status sframe_look_up_resident(struct sframe_memory *memory,
					   const struct sframe_resident_table *table, u64 pc,
					   struct sframe_rule *rule, struct sframe_saves *saves);

#endif /* _SFRAME_RESIDENT_H */
