/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Decide where a table goes in an ELF file, and what has to move for it. */
#ifndef LAYOUT_H
#define LAYOUT_H

#include "object.h"

/* The new file's headers.  The sections are still in the old order. */
struct layout {
	GElf_Ehdr header;
	VECTOR(GElf_Phdr) segments;
	VECTOR(GElf_Shdr) sections;

	u64 kept_size;		/* This much of the old file is copied before anything is changed. */
	u64 table_offset, table_addr;
	u64 table_room;		/* What is left of this after the table is cleared. */
	bool adds_name;		/* The section names move, and TABLE_NAME follows them. */
};

#define TABLE_NAME ".sframe"

/* Free it whether or not this succeeds. */
bool plan_layout(struct layout *layout, const struct object *object, u64 table_size);
void free_layout(struct layout *layout);

/* The dynamic tag that holds the address of SECTION, or DT_NULL. */
s64 dynamic_tag_of(const struct object *object, const GElf_Shdr *section);

#endif
