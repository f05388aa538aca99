/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Name the function at an address. */
#ifndef ELF_SYMBOLS_H
#define ELF_SYMBOLS_H

#include "elf/object.h"

struct symbol {
	u64 start, size;
	const char *name;
};

struct symbols {
	const struct object *object;
	VECTOR(struct symbol) sorted;
};

void symbols_read(struct symbols *symbols, const struct object *object);
void symbols_free(struct symbols *symbols);

/* The function's name, or else its section's.  Raw: see printable(). */
const char *symbol_name(const struct symbols *symbols, u64 addr);

#endif
