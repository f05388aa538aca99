/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the dynamic linker is told of an object.  Stripping changes none of it. */
#ifndef ELF_LINKS_H
#define ELF_LINKS_H

#include "elf/object.h"

/* A slot that gets the address of NAME. */
struct import {
	u64 slot;
	const char *name;
};

struct links {
	const struct object *object;

	/* The relocations that only add the load address.  Linkers put them first, and sort them. */
	const Elf64_Rela *relative;
	size_t nr_relative;

	VECTOR(struct import) imports;
	VECTOR(u64) exported_functions;
};

bool links_read(struct links *links, const struct object *object);
void links_free(struct links *links);

/* The pointer at ADDR, if the object were loaded at its own addresses; or 0. */
u64 pointer_at(const struct links *links, u64 addr);

/* The name of what SLOT gets, or NULL. */
const char *imported_name(const struct links *links, u64 slot);

typedef void pointer_visitor(u64 pointer, void *context);

/* Visit every word of the object's variables and relocations that may be a pointer. */
void visit_pointers(const struct links *links, pointer_visitor *visit, void *context);

#endif
