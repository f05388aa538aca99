/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Decide where a table goes in an ELF file, and what has to move for it. */
#ifndef ELF_LAYOUT_H
#define ELF_LAYOUT_H

#include "elf/object.h"

/* The new file's headers.  The sections are still in the old order, and new ones follow. */
struct layout {
	GElf_Ehdr header;
	VECTOR(GElf_Phdr) segments;
	VECTOR(GElf_Shdr) sections;
	VECTOR(char) new_names;	/* These end the section names. */

	u64 kept_size;		/* This much of the old file is copied before anything is changed. */
	u64 table_offset, table_addr;
	u64 table_room;		/* What is left of this after the table is cleared. */

	bool adds_load;
	bool moves_sections;	/* Loaded ones, other than the table. */
	bool moves_headers;	/* The program headers are in the new segment. */
	bool crowds_patchelf;	/* It would move code or data to add its own. */
};

/* Free it whether or not this succeeds. */
bool plan_layout(struct layout *layout, const struct object *object, u64 table_size);
void free_layout(struct layout *layout);

/* Is the table in a segment of its own that other tools would break, and a new layout would mend? */
bool has_fragile_layout(const struct object *object);

#endif
