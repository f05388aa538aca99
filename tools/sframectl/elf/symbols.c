// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>

#include "elf/symbols.h"
#include "util/allocate.h"

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->size, b->size) ?: strcmp(b->name, a->name);
}

static void read_table(struct symbols *symbols, size_t index, size_t names)
{
	Elf *elf = symbols->object->elf;
	Elf_Data *data = elf_getdata(elf_getscn(elf, index), NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, names, symbol.st_name);
		int type = GELF_ST_TYPE(symbol.st_info);

		if (name && symbol.st_size && (type == STT_FUNC || type == STT_GNU_IFUNC))
			*vector_add(&symbols->sorted) =
				(struct symbol){ symbol.st_value, symbol.st_size, name };
	}
}

void symbols_read(struct symbols *symbols, const struct object *object)
{
	*symbols = (struct symbols){ .object = object };
	vector_for_each(section, &object->sections)
		if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM)
			read_table(symbols, section - object->sections.items, section->sh_link);
	vector_sort(&symbols->sorted, compare_symbols);
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->sorted.items);
}

const char *symbol_name(const struct symbols *symbols, u64 addr)
{
	const struct symbol *sorted = symbols->sorted.items;
	size_t low = 0, high = symbols->sorted.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sorted[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	if (low && addr - sorted[low - 1].start < sorted[low - 1].size)
		return sorted[low - 1].name;

	vector_for_each(section, &symbols->object->sections)
		if (section->sh_flags & SHF_EXECINSTR && addr - section->sh_addr < section->sh_size)
			return section_name(symbols->object, section);
	return "?";
}
