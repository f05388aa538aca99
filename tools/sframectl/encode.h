/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Build a version 3 table for an object. */
#ifndef ENCODE_H
#define ENCODE_H

#include "eh-frame.h"

struct index_entry {
	u64 start;
	u32 size;
	u64 rows;
};

/* Its size is known before its address is. */
struct new_table {
	const struct object *object;
	VECTOR(struct index_entry) index;
	VECTOR(u8) rows;
	u64 nr_rows;

	/* These add up to the text. */
	u64 covered_bytes, inexpressible_bytes, undescribed_bytes;
};

/* OLD is NULL, or a valid table.  Free the new one whether or not this succeeds. */
bool encode_table(struct new_table *table, const struct object *object,
		  const struct eh_frame *frames, const struct sframe_table *old);
void free_table(struct new_table *table);

/* The reverse of sframe_load().  Returns the end of what it wrote. */
static inline u8 *store(const struct sframe_abi *abi, u8 *out, u64 value, unsigned int size)
{
	for (unsigned int i = 0; i < size; i++)
		out[abi->big_endian ? size - 1 - i : i] = value >> 8 * i;
	return out + size;
}

u64 table_size(const struct new_table *table);

/* The percentage of the object's text that it has rules for. */
double table_coverage(const struct new_table *table);

/* Write the table_size() bytes that are to be loaded at ADDR. */
void place_table(const struct new_table *table, u64 addr, u8 *out);

#endif
