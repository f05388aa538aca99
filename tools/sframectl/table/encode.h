/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The encoder, for those who put a table together a function at a time. */
#ifndef TABLE_ENCODE_H
#define TABLE_ENCODE_H

#include "table/table.h"

struct index_entry {
	u64 start;
	u32 size;
	u64 rows;	/* An offset into the table's rows. */
};

/* FUNCTION lies above all that TABLE has.  Of the table's object, only the architecture matters. */
void add_entries(struct new_table *table, const struct function *function);

#endif
