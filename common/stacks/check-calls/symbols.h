/* SPDX-License-Identifier: GPL-3.0-or-later */
/* How objects call each other: what they import and export. */
#ifndef SYMBOLS_H
#define SYMBOLS_H

#include "object.h"

struct definition {
	struct definition *next;
	struct object *object;
	uint64_t address;
	bool is_ifunc;
};

void read_symbols(struct object *object);

/* The name of what the loader puts into a slot of the GOT, or NULL. */
const char *import_at(const struct object *object, uint64_t slot);

/* Every version of a name, in all the objects that have been opened. */
const struct definition *definitions_of(const char *name);

#endif
