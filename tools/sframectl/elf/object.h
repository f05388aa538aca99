/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A linked 64-bit ELF file, open for reading, with its headers checked. */
#ifndef ELF_OBJECT_H
#define ELF_OBJECT_H

#include <gelf.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "util/problem.h"

#ifndef PT_GNU_SFRAME
#define PT_GNU_SFRAME 0x6474e554
#endif
#ifndef SHT_GNU_SFRAME
#define SHT_GNU_SFRAME 0x6ffffff4
#endif

/* Every segment, and every section that has contents, lies within BYTES. */
struct object {
	int fd;
	struct stat status;
	Elf *elf;
	const u8 *bytes;
	size_t size;

	GElf_Ehdr header;
	VECTOR(GElf_Phdr) segments;
	VECTOR(GElf_Shdr) sections;
	size_t names_section;

	const struct arch *arch;
	enum sframe_abi_id abi_id;
	const struct sframe_abi *abi;

	/* Where whatever works on the object says why it failed. */
	struct problem *problem;
};

/* Close the object whether or not these succeed.  The second leaves it without a descriptor. */
bool object_open(struct object *object, const char *path, struct problem *problem);
bool object_open_memory(struct object *object, void *bytes, size_t size, struct problem *problem);
void object_close(struct object *object);

const char *section_name(const struct object *object, const GElf_Shdr *section);

bool is_plt_section(const struct object *object, const GElf_Shdr *section);

/* These return NULL if there is none. */
const GElf_Shdr *find_section(const struct object *object, const char *name);
const GElf_Phdr *find_segment(const struct object *object, u32 type);

/* The PT_LOAD whose part of the file holds the SIZE bytes that are loaded at ADDR. */
const GElf_Phdr *find_load(const struct object *object, u64 addr, u64 size);
bool is_code(const struct object *object, u64 addr, u64 size);
bool is_code_section(const struct object *object, const GElf_Shdr *section);

/* Those bytes, or NULL. */
const u8 *loaded_bytes(const struct object *object, u64 addr, u64 size);

/* The same, or code of no size. */
struct code loaded_code(const struct object *object, u64 addr, u64 size);

#endif
