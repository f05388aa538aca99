/* SPDX-License-Identifier: GPL-3.0-or-later */
/* An object's table in the store, as ld.so would find and place it. */
#ifndef STORE_STORED_H
#define STORE_STORED_H

#include "elf/object.h"

struct stored_table {
	char *path;
	struct sframe_memory memory;
};

/*
 * Read the table that ld.so would take from the store of the system at ROOT,
 * which is empty for this one.  Return false if it would take none.
 */
bool stored_table_find(struct stored_table *table, const char *root, const struct object *object);

/* Call it whether or not that succeeds. */
void stored_table_free(struct stored_table *table);

#endif
