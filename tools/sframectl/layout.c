// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * No code and no data that code can refer to ever moves.  A table goes where
 * the old one was, if it fits, and otherwise into a new segment at the end.
 *
 * That takes one or two more program headers.  They are best kept on the first
 * page, where core dumps and code that follows __ehdr_start look for them.  So
 * the notes behind them slide up, and what is then in the way goes to the new
 * segment, provided that only headers point to it.  Failing that, the program
 * headers go there themselves.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "layout.h"

#define TABLE_ALIGNMENT 8
#define LARGEST_PAGE 65536

/* The largest hole worth leaving in the file to keep moved headers at base + e_phoff. */
#define MAX_PADDING (64 << 20)

static u64 align_up(u64 value, u64 alignment)
{
	return alignment > 1 ? roundup(value, alignment) : value;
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
	default:
		return strcmp(section_name(object, section), ".dynstr") ? DT_NULL : DT_STRTAB;
	}
}

/* Other notes can hold offsets to code. */
static bool can_slide(const struct object *object, const GElf_Shdr *section)
{
	static const char *const names[] = {
		".note.ABI-tag", ".note.dlopen", ".note.gnu.build-id", ".note.gnu.property",
		".note.package",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(section_name(object, section), names[i]))
			return section->sh_addralign <= 8;
	return false;
}

static bool can_evict(const struct object *object, const GElf_Shdr *section)
{
	return section->sh_addralign <= 64 &&
	       (dynamic_tag_of(object, section) != DT_NULL ||
		!strcmp(section_name(object, section), ".interp"));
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
		    symbol.st_value - section->sh_addr >= section->sh_size)
			continue;
		name = elf_strptr(object->elf, table->sh_link, symbol.st_name) ?: "";
		if (*name && *name != '$' && strcmp(name, "__abi_tag"))
			return true;
	}
	return false;
}

static bool has_contents(const GElf_Shdr *section)
{
	return section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS && section->sh_size;
}

/* The section with contents that comes first among those that end after OFFSET. */
static const GElf_Shdr *section_from(const struct object *object, u64 offset)
{
	const GElf_Shdr *first = NULL;

	vector_for_each(section, &object->sections)
		if (has_contents(section) && section->sh_offset + section->sh_size > offset &&
		    (!first || section->sh_offset < first->sh_offset))
			first = section;
	return first;
}

/* Sections that stand in the way of more program headers, in the order of the file. */
struct obstacles {
	size_t count;
	const GElf_Shdr *sections[16];
};

static bool can_grow_in_place(const struct object *object, u64 growth, struct obstacles *obstacles)
{
	u64 start = object->header.e_phoff;
	u64 passed = start + object->segments.count * sizeof(Elf64_Phdr), needed = passed + growth;
	const GElf_Shdr *section;

	while ((section = section_from(object, passed)) && section->sh_offset < needed) {
		if (obstacles->count == ARRAY_SIZE(obstacles->sections) || section->sh_offset < passed)
			return false;
		obstacles->sections[obstacles->count++] = section;
		passed = section->sh_offset + section->sh_size;
		if (has_symbol(object, section))
			return false;
		if (can_slide(object, section))
			needed = passed + growth;
		else if (!can_evict(object, section))
			return false;
	}

	vector_for_each(segment, &object->segments)
		if (segment->p_type == PT_LOAD && segment->p_offset <= start &&
		    needed <= segment->p_offset + segment->p_filesz)
			return object->sections.count > 0;
	return false;
}

static void move_segment(GElf_Phdr *segment, u64 offset, u64 addr)
{
	segment->p_offset = offset;
	segment->p_vaddr = segment->p_paddr = addr;
}

/* Move a section, and the segments that begin with it. */
static void move_section(struct layout *layout, const struct object *object, const GElf_Shdr *old,
			 u64 offset, u64 addr)
{
	GElf_Shdr *section = &layout->sections.items[old - object->sections.items];

	section->sh_offset = offset;
	section->sh_addr = addr;
	vector_for_each(segment, &object->segments)
		if (segment->p_type != PT_LOAD && segment->p_filesz && segment->p_offset == old->sh_offset)
			move_segment(&layout->segments.items[segment - object->segments.items],
				     offset, addr);
}

/* Add SIZE bytes to the end of LOAD, and return how far into it they begin. */
static u64 extend(GElf_Phdr *load, u64 size, u64 alignment)
{
	u64 start = align_up(load->p_filesz, alignment);

	load->p_filesz = load->p_memsz = start + size;
	return start;
}

/* An empty segment above all others, in memory and in the file. */
static GElf_Phdr new_load(const struct object *object, u64 file_end, bool holds_headers)
{
	const GElf_Phdr *first = find_segment(object, PT_LOAD);
	u64 page = object->header.e_machine == EM_AARCH64 ? LARGEST_PAGE : 4096;
	u64 base = first->p_vaddr - first->p_offset, memory_end = 0;
	GElf_Phdr load = { .p_type = PT_LOAD, .p_flags = PF_R, .p_align = page };
	u64 offset = align_up(file_end, 64);

	vector_for_each(segment, &object->segments)
		if (segment->p_type == PT_LOAD)
			memory_end = MAX(memory_end, align_up(segment->p_vaddr + segment->p_memsz, page));

	/* Linux before 5.18 takes the headers to be at base + e_phoff. */
	if (holds_headers && !(base % page) && memory_end - base <= offset + MAX_PADDING) {
		offset = MAX(offset, memory_end - base);
		move_segment(&load, offset, base + offset);
	} else {
		move_segment(&load, offset, memory_end + offset % page);
	}
	return load;
}

static void insert_load(struct layout *layout, const GElf_Phdr *load)
{
	GElf_Phdr *slot = vector_add(&layout->segments);

	for (; slot[-1].p_type != PT_LOAD; slot--)
		slot[0] = slot[-1];
	*slot = *load;
}

static GElf_Phdr *segment_of_type(struct layout *layout, u32 type)
{
	vector_for_each(segment, &layout->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

/* Return the end of the new segment in the file. */
static u64 add_load(struct layout *layout, const struct object *object, u64 table_size)
{
	u64 headers_size = (layout->segments.count + 1) * sizeof(Elf64_Phdr);
	u64 growth = headers_size - object->segments.count * sizeof(Elf64_Phdr), at;
	GElf_Phdr *headers = segment_of_type(layout, PT_PHDR), load;
	struct obstacles obstacles = { 0 };
	bool in_place = can_grow_in_place(object, growth, &obstacles);

	load = new_load(object, layout->kept_size, !in_place);
	if (headers)
		headers->p_filesz = headers->p_memsz = headers_size;
	if (!in_place) {
		layout->header.e_phoff = load.p_offset + extend(&load, headers_size, 8);
		if (headers)
			move_segment(headers, load.p_offset, load.p_vaddr);
	}

	for (size_t i = 0; in_place && i < obstacles.count; i++) {
		const GElf_Shdr *old = obstacles.sections[i];

		if (can_slide(object, old)) {
			move_section(layout, object, old, old->sh_offset + growth, old->sh_addr + growth);
		} else {
			at = extend(&load, old->sh_size, old->sh_addralign);
			move_section(layout, object, old, load.p_offset + at, load.p_vaddr + at);
		}
	}

	at = extend(&load, table_size, TABLE_ALIGNMENT);
	layout->table_offset = load.p_offset + at;
	layout->table_addr = load.p_vaddr + at;
	layout->table_room = table_size;
	insert_load(layout, &load);
	layout->header.e_phnum = layout->segments.count;
	return load.p_offset + load.p_filesz;
}

/* Only a section header proves that the old segment holds nothing but a table. */
static bool reuse_old_place(struct layout *layout, const struct object *object, u64 table_size)
{
	const GElf_Shdr *old = find_section(object, TABLE_NAME);

	if (!old || !find_segment(object, PT_GNU_SFRAME) || !has_contents(old) ||
	    old->sh_size < table_size || old->sh_addr % TABLE_ALIGNMENT ||
	    loaded_bytes(object, old->sh_addr, old->sh_size) != object->bytes + old->sh_offset)
		return false;

	layout->table_offset = old->sh_offset;
	layout->table_addr = old->sh_addr;
	layout->table_room = old->sh_size;
	return true;
}

/* The section names and headers go after END. */
static void plan_sections(struct layout *layout, const struct object *object, u64 table_size, u64 end)
{
	const GElf_Shdr *old = find_section(object, TABLE_NAME);
	GElf_Shdr *names, table = {
		.sh_type = SHT_GNU_SFRAME, .sh_flags = SHF_ALLOC, .sh_addr = layout->table_addr,
		.sh_offset = layout->table_offset, .sh_size = table_size,
		.sh_addralign = TABLE_ALIGNMENT,
	};

	if (old) {
		table.sh_name = old->sh_name;
		layout->sections.items[old - object->sections.items] = table;
	} else {
		names = &layout->sections.items[object->names_section];
		table.sh_name = names->sh_size;
		names->sh_offset = end;
		names->sh_size += sizeof(TABLE_NAME);
		end += names->sh_size;
		layout->adds_name = true;
		*vector_add(&layout->sections) = table;
	}

	layout->header.e_shoff = align_up(end, 8);
	layout->header.e_shnum = layout->sections.count < SHN_LORESERVE ? layout->sections.count : 0;
	layout->sections.items[0].sh_size = layout->header.e_shnum ? 0 : layout->sections.count;
}

/* A signature or a payload after the ELF contents is found from the end of the file. */
static bool find_kept_size(struct layout *layout, const struct object *object)
{
	u64 end = object->header.e_phoff + object->segments.count * sizeof(Elf64_Phdr);

	vector_for_each(segment, &object->segments)
		if (segment->p_filesz)
			end = MAX(end, segment->p_offset + segment->p_filesz);
	vector_for_each(section, &object->sections)
		if (has_contents(section))
			end = MAX(end, section->sh_offset + section->sh_size);
	layout->kept_size = end;

	if (object->sections.count)
		end = MAX(end, object->header.e_shoff + object->sections.count * sizeof(Elf64_Shdr));
	for (; end < object->size; end++)
		if (object->bytes[end])
			return fail(object->problem, "other data is appended to the ELF file, "
				    "and might not be found after a rewrite");
	return true;
}

bool plan_layout(struct layout *layout, const struct object *object, u64 table_size)
{
	GElf_Phdr *segment;
	u64 end;

	*layout = (struct layout){ .header = object->header };
	if (!find_kept_size(layout, object))
		return false;
	vector_for_each(old, &object->segments)
		*vector_add(&layout->segments) = *old;
	vector_for_each(old, &object->sections)
		*vector_add(&layout->sections) = *old;
	if (!find_segment(object, PT_GNU_SFRAME))
		*vector_add(&layout->segments) = (GElf_Phdr){ .p_type = PT_GNU_SFRAME };

	end = reuse_old_place(layout, object, table_size) ? layout->kept_size :
	      add_load(layout, object, table_size);

	segment = segment_of_type(layout, PT_GNU_SFRAME);
	*segment = (GElf_Phdr){ .p_type = PT_GNU_SFRAME, .p_flags = PF_R, .p_filesz = table_size,
				.p_memsz = table_size, .p_align = TABLE_ALIGNMENT };
	move_segment(segment, layout->table_offset, layout->table_addr);

	if (object->sections.count)
		plan_sections(layout, object, table_size, end);
	return true;
}

void free_layout(struct layout *layout)
{
	free(layout->segments.items);
	free(layout->sections.items);
}
