// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "elf/movable.h"
#include "elf/rewrite.h"
#include "elf/room.h"
#include "util/allocate.h"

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
	const u8 *entry = find_dynamic_entry(output->object, tag, old_addr);
	const Elf64_Dyn moved = { .d_tag = tag, .d_un.d_ptr = new_addr };

	return !entry || put_elf(output, entry - output->object->bytes, ELF_T_DYN, &moved, sizeof(moved));
}

static int by_address(const void *a, const void *b)
{
	const GElf_Shdr *left = *(const GElf_Shdr *const *)a, *right = *(const GElf_Shdr *const *)b;

	return COMPARE(left->sh_flags & SHF_ALLOC ? left->sh_addr : UINT64_MAX,
		       right->sh_flags & SHF_ALLOC ? right->sh_addr : UINT64_MAX) ?: COMPARE(left, right);
}

/*
 * As linkers do, list the loaded sections by address, and then the others.
 * patchelf counts on that order to find what it would overwrite.
 */
static size_t *renumber_sections(const struct layout *layout)
{
	size_t count = layout->sections.count, *new_index = allocated(calloc(count, sizeof(*new_index)));
	const GElf_Shdr **order = allocated(calloc(count, sizeof(*order)));

	for (size_t i = 0; i < count; i++)
		order[i] = &layout->sections.items[i];
	if (layout->adds_load && count < SHN_LORESERVE)
		qsort(order + 1, count - 1, sizeof(*order), by_address);
	for (size_t i = 0; i < count; i++)
		new_index[order[i] - layout->sections.items] = i;
	free(order);
	return new_index;
}

/* Write the symbol table OLD at OFFSET, with its symbols where their sections now are. */
static bool put_symbols(const struct output *output, const struct layout *layout, const GElf_Shdr *old,
			u64 offset, const size_t *new_index)
{
	const struct object *object = output->object;
	u8 *symbols = memcpy(allocated(malloc(old->sh_size)), object->bytes + old->sh_offset, old->sh_size);
	bool ok;

	for (u64 at = 0; at + sizeof(Elf64_Sym) <= old->sh_size; at += sizeof(Elf64_Sym)) {
		u8 *index_field = symbols + at + offsetof(Elf64_Sym, st_shndx);
		u8 *value_field = symbols + at + offsetof(Elf64_Sym, st_value);
		u64 index = sframe_load(object->abi, index_field, 2), within;

		if (!index || index >= MIN(object->sections.count, SHN_LORESERVE))
			continue;
		put_number(object->abi, index_field, new_index[index], 2);
		within = sframe_load(object->abi, value_field, 8) - object->sections.items[index].sh_addr;
		if (within < object->sections.items[index].sh_size)
			put_number(object->abi, value_field, layout->sections.items[index].sh_addr + within, 8);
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
			ok = put_symbols(output, layout, &output->object->sections.items[i],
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

	vector_for_each(old, &object->sections) {
		const GElf_Shdr *section = &layout->sections.items[old - object->sections.items];
		s64 tag;

		if (!has_contents(old) || is_superseded(object, old) ||
		    (section->sh_offset == old->sh_offset && old->sh_offset < layout->kept_size))
			continue;
		tag = dynamic_tag_of(object, old);
		if (!put(output, section->sh_offset, object->bytes + old->sh_offset, old->sh_size) ||
		    (tag != DT_NULL && !update_dynamic(output, tag, old->sh_addr, section->sh_addr)))
			return false;
	}

	if (layout->new_names.count) {
		const GElf_Shdr *names = &layout->sections.items[object->names_section];

		if (!put(output, names->sh_offset + names->sh_size - layout->new_names.count,
			 layout->new_names.items, layout->new_names.count))
			return false;
	}
	return !layout->sections.count || put_section_headers(output, layout);
}

bool write_object(const struct object *object, const u8 *table, struct layout *layout, int fd)
{
	const struct output output = { object, fd };

	if (!table)
		return put(&output, 0, object->bytes, object->size);

	return put(&output, 0, object->bytes, layout->kept_size) &&
	       put_sections(&output, layout) && put(&output, layout->table_offset, table, layout->table_room) &&
	       put_elf(&output, layout->header.e_phoff, ELF_T_PHDR, layout->segments.items,
		       layout->segments.count * sizeof(Elf64_Phdr)) &&
	       put_elf(&output, 0, ELF_T_EHDR, &layout->header, sizeof(layout->header));
}
