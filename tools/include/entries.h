/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Go through a whole table with the kernel's decoder.  The kernel itself only searches. */
#ifndef ENTRIES_H
#define ENTRIES_H

#include "find.h"

/* Get the code that entry NR of the index describes. */
static inline bool sframe_entry_bounds(const struct sframe_table *table, u32 nr, u64 *start, u32 *size)
{
	u64 offset = table->index + (u64)nr * sframe_entry_size(table->version);
	u8 buffer[SFRAME_MAX_FETCH];
	const struct sframe_reader reader = sframe_reader_of(table, buffer);
	struct sframe_function func;

	if (nr >= table->nr_functions || !sframe_read_entry(&reader, table->version, offset, &func))
		return false;
	*start = table->start + func.start;
	*size = func.size;
	return true;
}

#endif
