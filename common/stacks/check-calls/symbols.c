// SPDX-License-Identifier: GPL-3.0-or-later
#include "allocate.h"
#include "symbols.h"

struct import {
	uint64_t slot;
	const char *name;
};

struct export {
	const char *name;
	struct definition *definitions;
};

static void *exports;

static int compare_imports(const void *a, const void *b)
{
	const struct import *first = a, *second = b;

	return (first->slot > second->slot) - (first->slot < second->slot);
}

static int compare_exports(const void *a, const void *b)
{
	const struct export *first = a, *second = b;

	return strcmp(first->name, second->name);
}

static struct export *export_named(const char *name)
{
	return intern(&exports, &(struct export){ .name = name }, sizeof(struct export),
		      compare_exports);
}

/* Return its name, or NULL beyond the end of the table. */
static const char *read_symbol(Elf *elf, Elf_Scn *table, size_t index, GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (!gelf_getshdr(table, &header) || !gelf_getsym(elf_getdata(table, NULL), index, symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol->st_name);
}

static void read_exports(struct object *object, Elf_Scn *table)
{
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 1; (name = read_symbol(object->elf, table, i, &symbol)); i++) {
		struct definition *definition;
		struct export *export;

		if (symbol.st_shndx == SHN_UNDEF)
			continue;
		object->is_loader |= !strcmp(name, "_rtld_global");
		export = export_named(name);
		definition = allocate(1, sizeof(*definition));
		*definition = (struct definition){ export->definitions, object, symbol.st_value,
						   GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC };
		export->definitions = definition;
	}
}

/* The program may change a pointer that any other relocation has set. */
static bool is_got_relocation(unsigned int machine, unsigned int type)
{
	switch (machine) {
	case EM_X86_64:
		return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
	case EM_AARCH64:
		return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
	default:
		return type == R_390_JMP_SLOT || type == R_390_GLOB_DAT;
	}
}

static void read_imports(struct object *object, Elf_Data *relocations, Elf_Scn *table)
{
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		struct import import = { .slot = relocation.r_offset };

		if (!is_got_relocation(object->machine, GELF_R_TYPE(relocation.r_info)))
			continue;
		import.name = read_symbol(object->elf, table, GELF_R_SYM(relocation.r_info), &symbol);
		intern(&object->imports, &import, sizeof(import), compare_imports);
	}
}

void read_symbols(struct object *object)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while (gelf_getshdr(section = elf_nextscn(object->elf, section), &header)) {
		if (header.sh_type == SHT_DYNSYM)
			read_exports(object, section);
		else if (header.sh_type == SHT_RELA)
			read_imports(object, elf_getdata(section, NULL),
				     elf_getscn(object->elf, header.sh_link));
	}
}

const char *import_at(const struct object *object, uint64_t slot)
{
	struct import **node = tfind(&(struct import){ .slot = slot }, &object->imports,
				     compare_imports);

	return node ? (*node)->name : NULL;
}

const struct definition *definitions_of(const char *name)
{
	return export_named(name)->definitions;
}
