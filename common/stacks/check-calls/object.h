/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The code of an ELF file.  Addresses are those that it was linked at. */
#ifndef OBJECT_H
#define OBJECT_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* From one entry of .eh_frame or symbol to the next, so code with neither joins its neighbour. */
struct function {
	uint64_t start;
	/* The last search that came here. */
	unsigned long visit;
};

struct object {
	struct object *next;
	char *path;
	/* NULL if there is no such file, as for the vDSO and generated code. */
	Elf *elf;
	Dwarf_CFI *cfi;
	const uint8_t *image;
	unsigned int machine;
	bool big_endian;
	bool is_loader;
	uint64_t entry;
	GElf_Phdr *segments;
	size_t nr_segments;
	/* In order, and followed by one that starts at the highest address. */
	struct function *functions;
	size_t nr_functions;
	/* A tree, for import_at(). */
	void *imports;
};

struct object *open_object(const char *path);
uint64_t read_unsigned(const struct object *object, const uint8_t *bytes, unsigned int size);
int64_t read_signed(const struct object *object, const uint8_t *bytes, unsigned int size);

/* Return 0 if the offset is in no executable segment. */
uint64_t address_of_offset(const struct object *object, uint64_t offset);

/* The bytes at an address and how many follow, or NULL if it is not in code. */
const uint8_t *code_at(const struct object *object, uint64_t address, size_t *size);

struct function *function_at(const struct object *object, uint64_t address);
bool is_in_plt(const struct object *object, uint64_t address);

#endif
