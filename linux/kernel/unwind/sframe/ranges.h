/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a walk may ask of the registry.  None of it takes a lock.
 */
#ifndef _SFRAME_RANGES_H
#define _SFRAME_RANGES_H

#include <linux/sframe_types.h>

#include "arch.h"
#include "decode.h"

bool sframe_find_range(unsigned long addr, struct sframe_range *range);
bool sframe_find_range_beneath(unsigned long addr, struct sframe_range *range);
bool sframe_has_range(unsigned long start, unsigned long end);
bool sframe_is_current(const struct sframe_range *range, unsigned long addr);
unsigned int sframe_nr_ranges(void);
void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state);

/* Check the header of @range's table. */
static inline enum sframe_status sframe_open_range(struct sframe_table *table,
						   struct sframe_memory *memory,
						   const struct sframe_range *range)
{
	enum sframe_status status;

	status = sframe_open(table, memory, range->table_start,
			     range->table_end - range->table_start);
	if (status == SFRAME_OK && table->abi != sframe_abi(SFRAME_ARCH_ABI))
		return SFRAME_BAD_ABI;
	return status;
}

#endif /* _SFRAME_RANGES_H */
