// SPDX-License-Identifier: GPL-3.0-or-later
#include "elf/movable.h"

const u8 *find_dynamic_entry(const struct object *object, s64 tag, u64 value)
{
	const GElf_Phdr *dynamic = find_segment(object, PT_DYNAMIC);

	for (u64 at = 0; dynamic && at + sizeof(Elf64_Dyn) <= dynamic->p_filesz; at += sizeof(Elf64_Dyn)) {
		const u8 *entry = object->bytes + dynamic->p_offset + at;

		if (sframe_load(object->abi, entry, 8) == (u64)tag &&
		    sframe_load(object->abi, entry + 8, 8) == value)
			return entry;
	}
	return NULL;
}

/* A tag can span several sections, and the code of a static program finds its own relocations. */
static s64 relocations_tag(const struct object *object, const GElf_Shdr *section)
{
	static const s64 tags[][2] = {
		{ DT_RELA, DT_RELASZ }, { DT_JMPREL, DT_PLTRELSZ }, { DT_RELR, DT_RELRSZ },
	};
	s64 found = DT_NULL;

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		if (!find_dynamic_entry(object, tags[i][0], section->sh_addr) ||
		    find_dynamic_entry(object, tags[i][1], 0))
			continue;
		if (found != DT_NULL || !find_dynamic_entry(object, tags[i][1], section->sh_size))
			return DT_NULL;
		found = tags[i][0];
	}
	return found;
}

s64 dynamic_tag_of(const struct object *object, const GElf_Shdr *section)
{
	switch (section->sh_type) {
	case SHT_HASH:
		return DT_HASH;
	case SHT_GNU_HASH:
		return DT_GNU_HASH;
	case SHT_DYNSYM:
		return DT_SYMTAB;
	case SHT_GNU_versym:
		return DT_VERSYM;
	case SHT_GNU_verneed:
		return DT_VERNEED;
	case SHT_GNU_verdef:
		return DT_VERDEF;
	case SHT_RELA:
	case SHT_RELR:
		return relocations_tag(object, section);
	default:
		return strcmp(section_name(object, section), ".dynstr") ? DT_NULL : DT_STRTAB;
	}
}

/* Other notes can hold offsets to code. */
static bool is_plain_note(const struct object *object, const GElf_Shdr *section)
{
	static const char *const names[] = {
		".note.ABI-tag", ".note.dlopen", ".note.gnu.build-id", ".note.gnu.property",
		".note.go.buildid", ".note.package",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(section_name(object, section), names[i]))
			return section->sh_addralign <= 8;
	return false;
}

/* Then code may refer to it.  The start file's own label is never used. */
static bool has_symbol(const struct object *object, const GElf_Shdr *section)
{
	const GElf_Shdr *table = find_section(object, ".symtab");
	Elf_Data *data = table ? elf_getdata(elf_getscn(object->elf, table - object->sections.items), NULL) :
				 NULL;
	GElf_Sym symbol;

	for (int i = 0; table && gelf_getsym(data, i, &symbol); i++) {
		const char *name;

		if (symbol.st_shndx != section - object->sections.items ||
		    GELF_ST_TYPE(symbol.st_info) == STT_SECTION ||
		    symbol.st_value - section->sh_addr >= section->sh_size)
			continue;
		name = elf_strptr(object->elf, table->sh_link, symbol.st_name) ?: "";
		if (*name && *name != '$' && strcmp(name, "__abi_tag"))
			return true;
	}
	return false;
}

bool can_move(const struct object *object, const GElf_Shdr *section)
{
	bool is_known = section->sh_type == SHT_NOTE ? is_plain_note(object, section) :
			dynamic_tag_of(object, section) != DT_NULL ||
			!strcmp(section_name(object, section), ".interp");

	return is_known && section->sh_flags & SHF_ALLOC &&
	       section->sh_addralign <= MOVABLE_ALIGNMENT && !has_symbol(object, section);
}
