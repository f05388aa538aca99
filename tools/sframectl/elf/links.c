// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdalign.h>

#include "elf/links.h"

struct symbol_table {
	Elf_Data *entries;
	size_t names;
};

static Elf_Data *data_of(const struct object *object, const GElf_Shdr *section)
{
	return elf_getdata(elf_getscn(object->elf, section - object->sections.items), NULL);
}

static struct symbol_table read_exports(struct links *links)
{
	struct symbol_table symbols = { 0 };
	GElf_Sym symbol;

	vector_for_each(section, &links->object->sections)
		if (section->sh_type == SHT_DYNSYM && !symbols.entries)
			symbols = (struct symbol_table){ data_of(links->object, section), section->sh_link };

	for (int i = 0; gelf_getsym(symbols.entries, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if (symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC))
			vector_push(&links->exported_functions, symbol.st_value);
	}
	return symbols;
}

static void read_relocations(struct links *links, const Elf_Data *data, const struct symbol_table *symbols)
{
	const Elf64_Rela *entries = data->d_buf;
	size_t count = data->d_size / sizeof(*entries), i = 0;

	if (!entries || data->d_type != ELF_T_RELA || (uintptr_t)entries % alignof(Elf64_Rela))
		return;
	while (i < count && ELF64_R_TYPE(entries[i].r_info) == links->object->arch->relative_relocation)
		i++;
	if (i > links->nr_relative) {
		links->relative = entries;
		links->nr_relative = i;
	}

	for (; i < count; i++) {
		GElf_Sym symbol;
		const char *name = NULL;

		if (gelf_getsym(symbols->entries, ELF64_R_SYM(entries[i].r_info), &symbol) &&
		    GELF_ST_TYPE(symbol.st_info) != STT_OBJECT)
			name = elf_strptr(links->object->elf, symbols->names, symbol.st_name);
		if (name && *name)
			vector_push(&links->imports, (struct import){ entries[i].r_offset, name });
	}
}

static int compare_imports(const void *a, const void *b)
{
	return COMPARE(((const struct import *)a)->slot, ((const struct import *)b)->slot);
}

bool links_read(struct links *links, const struct object *object)
{
	struct symbol_table symbols;
	u64 room = object->size;

	*links = (struct links){ .object = object };
	symbols = read_exports(links);

	/* Sections can overlap, so the file's size bounds the work. */
	vector_for_each(section, &object->sections) {
		if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC && section->sh_size <= room) {
			const Elf_Data *data = data_of(object, section);

			room -= section->sh_size;
			if (data)
				read_relocations(links, data, &symbols);
		}
	}
	vector_sort_by_address(&links->imports);
	return (!links->imports.failed && !links->exported_functions.failed) || fail_for_memory(object->problem);
}

void links_free(struct links *links)
{
	free(links->imports.items);
	free(links->exported_functions.items);
}

static int compare_place(const void *key, const void *item)
{
	return COMPARE(*(const u64 *)key, ((const Elf64_Rela *)item)->r_offset);
}

u64 pointer_at(const struct links *links, u64 addr)
{
	const u8 *bytes = loaded_bytes(links->object, addr, SFRAME_WORD_SIZE);
	const Elf64_Rela *found = NULL;

	if (links->nr_relative)
		found = bsearch(&addr, links->relative, links->nr_relative, sizeof(*found), compare_place);
	return found ? (u64)found->r_addend : bytes ? sframe_load(links->object->abi, bytes, SFRAME_WORD_SIZE) : 0;
}

const char *imported_name(const struct links *links, u64 slot)
{
	const struct import key = { .slot = slot }, *found = NULL;

	if (links->imports.count)
		found = bsearch(&key, links->imports.items, links->imports.count, sizeof(key), compare_imports);
	return found ? found->name : NULL;
}

void visit_pointers(const struct links *links, pointer_visitor *visit, void *context)
{
	const struct object *object = links->object;
	u64 room = object->size;

	for (size_t i = 0; i < links->nr_relative; i++)
		visit(links->relative[i].r_addend, context);

	vector_for_each(section, &object->sections) {
		if (!(section->sh_flags & SHF_WRITE) || section->sh_type == SHT_NOBITS ||
		    section->sh_type == SHT_DYNAMIC || section == object->sections.items || section->sh_size > room)
			continue;
		room -= section->sh_size;
		for (u64 at = 0; at + SFRAME_WORD_SIZE <= section->sh_size; at += SFRAME_WORD_SIZE)
			visit(sframe_load(object->abi, object->bytes + section->sh_offset + at, SFRAME_WORD_SIZE),
			      context);
	}
}
