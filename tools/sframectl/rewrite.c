// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <unistd.h>

#include "layout.h"
#include "rewrite.h"

struct output {
	const struct object *object;
	int fd;
};

static bool put(const struct output *output, u64 offset, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = pwrite(output->fd, (const u8 *)data + done, size - done, offset + done);

		if (n < 0)
			return fail_errno(output->object->problem, "cannot write");
		done += n;
	}
	return true;
}

/* Write SIZE bytes of structures of TYPE, in the file's byte order. */
static bool put_elf(const struct output *output, u64 offset, Elf_Type type, const void *items,
		    size_t size)
{
	Elf_Data data = { .d_buf = memcpy(allocated(malloc(size)), items, size), .d_type = type,
			  .d_size = size, .d_version = EV_CURRENT };
	bool ok = elf64_xlatetof(&data, &data, output->object->header.e_ident[EI_DATA]) ?
		  put(output, offset, data.d_buf, size) :
		  fail(output->object->problem, "cannot write: %s", elf_errmsg(-1));

	free(data.d_buf);
	return ok;
}

static bool update_dynamic(const struct output *output, s64 tag, u64 old_addr, u64 new_addr)
{
	const struct object *object = output->object;
	const GElf_Phdr *dynamic = find_segment(object, PT_DYNAMIC);

	for (u64 at = 0; dynamic && at + sizeof(Elf64_Dyn) <= dynamic->p_filesz; at += sizeof(Elf64_Dyn)) {
		const u8 *entry = object->bytes + dynamic->p_offset + at;
		const Elf64_Dyn moved = { .d_tag = tag, .d_un.d_ptr = new_addr };

		if (sframe_load(object->abi, entry, 8) == (u64)tag &&
		    sframe_load(object->abi, entry + 8, 8) == old_addr &&
		    !put_elf(output, dynamic->p_offset + at, ELF_T_DYN, &moved, sizeof(moved)))
			return false;
	}
	return true;
}

/*
 * The sections of the new segment go last in the table.  patchelf counts on
 * that order, and would overwrite what comes after them otherwise.
 */
static size_t *renumber_sections(const struct layout *layout)
{
	size_t count = layout->sections.count, next = 0;
	size_t *new_index = allocated(calloc(count, sizeof(*new_index)));

	for (int last = 0; last <= 1; last++) {
		for (size_t i = 0; i < count; i++) {
			const GElf_Shdr *section = &layout->sections.items[i];
			bool goes_last = i && count < SHN_LORESERVE && section->sh_flags & SHF_ALLOC &&
					 section->sh_type != SHT_NOBITS && section->sh_size &&
					 section->sh_offset >= layout->kept_size;

			if (goes_last == last)
				new_index[i] = next++;
		}
	}
	return new_index;
}

static bool renumber_symbols(const struct output *output, const GElf_Shdr *old, u64 offset,
			     const size_t *new_index)
{
	const struct object *object = output->object;
	u8 *symbols = memcpy(allocated(malloc(old->sh_size)), object->bytes + old->sh_offset, old->sh_size);
	bool ok;

	for (u64 at = 0; at + sizeof(Elf64_Sym) <= old->sh_size; at += sizeof(Elf64_Sym)) {
		u8 *field = symbols + at + offsetof(Elf64_Sym, st_shndx);
		u64 index = sframe_load(object->abi, field, 2);

		if (index < object->sections.count)
			store(object->abi, field, new_index[index], 2);
	}
	ok = put(output, offset, symbols, old->sh_size);
	free(symbols);
	return ok;
}

static bool put_section_headers(const struct output *output, struct layout *layout)
{
	size_t count = layout->sections.count, *new_index = renumber_sections(layout);
	GElf_Shdr *headers = allocated(calloc(count, sizeof(*headers)));
	bool ok = true;

	for (size_t i = 0; ok && i < count; i++) {
		GElf_Shdr *header = &headers[new_index[i]];

		*header = layout->sections.items[i];
		if (header->sh_link < count)
			header->sh_link = new_index[header->sh_link];
		if (header->sh_info < count && (header->sh_flags & SHF_INFO_LINK ||
						header->sh_type == SHT_RELA))
			header->sh_info = new_index[header->sh_info];
		if (header->sh_size && (header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM))
			ok = renumber_symbols(output, &output->object->sections.items[i],
					      header->sh_offset, new_index);
	}
	if (layout->header.e_shstrndx != SHN_XINDEX)
		layout->header.e_shstrndx = new_index[output->object->names_section];

	ok = ok && put_elf(output, layout->header.e_shoff, ELF_T_SHDR, headers, count * sizeof(*headers));
	free(headers);
	free(new_index);
	return ok;
}

static bool put_sections(const struct output *output, struct layout *layout)
{
	const struct object *object = output->object;
	const GElf_Shdr *old_table = find_section(object, TABLE_NAME);

	vector_for_each(old, &object->sections) {
		const GElf_Shdr *section = &layout->sections.items[old - object->sections.items];
		s64 tag;

		if (old == old_table || section->sh_offset == old->sh_offset)
			continue;
		tag = dynamic_tag_of(object, old);
		if (!put(output, section->sh_offset, object->bytes + old->sh_offset, old->sh_size) ||
		    (tag != DT_NULL && !update_dynamic(output, tag, old->sh_addr, section->sh_addr)))
			return false;
	}

	if (layout->adds_name) {
		const GElf_Shdr *names = &layout->sections.items[object->names_section];

		if (!put(output, names->sh_offset + names->sh_size - sizeof(TABLE_NAME), TABLE_NAME,
			 sizeof(TABLE_NAME)))
			return false;
	}
	return !layout->sections.count || put_section_headers(output, layout);
}

static bool put_table(const struct output *output, const struct layout *layout,
		      const struct new_table *table)
{
	u8 *bytes = allocated(calloc(1, layout->table_room));
	bool ok;

	place_table(table, layout->table_addr, bytes);
	ok = put(output, layout->table_offset, bytes, layout->table_room);
	free(bytes);
	return ok;
}

bool write_object(const struct object *object, const struct new_table *table, int fd)
{
	const struct output output = { object, fd };
	struct layout layout;
	bool ok;

	if (!table)
		return put(&output, 0, object->bytes, object->size);

	ok = plan_layout(&layout, object, table_size(table)) &&
	     put(&output, 0, object->bytes, layout.kept_size) &&
	     put_sections(&output, &layout) && put_table(&output, &layout, table) &&
	     put_elf(&output, layout.header.e_phoff, ELF_T_PHDR, layout.segments.items,
		     layout.segments.count * sizeof(Elf64_Phdr)) &&
	     put_elf(&output, 0, ELF_T_EHDR, &layout.header, sizeof(layout.header));
	free_layout(&layout);
	return ok;
}
