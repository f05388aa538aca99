/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The part of an extended table that says where each entry's function saves registers. */
#ifndef TABLE_SAVES_H
#define TABLE_SAVES_H

#include "elf/object.h"

#define NR_RECENT_LISTS 4096

struct save_lists {
	VECTOR(u32) offsets;		/* Into the bytes, for each entry. */
	VECTOR(u8) bytes;
	u32 recent[NR_RECENT_LISTS];	/* By hash.  Most functions begin alike, and can share a list. */
};

/* For the next entry of the table, which describes SPANS. */
void add_save_list(struct save_lists *lists, const struct object *object, const struct span *spans, size_t count);

u64 save_lists_size(const struct save_lists *lists);
void place_save_lists(const struct save_lists *lists, const struct sframe_abi *abi, u8 *out);

/* Does the table say of PC what SAVES does? */
bool has_saves(const struct sframe_table *table, const struct arch *arch, u64 pc, const struct saves *saves);

#endif
