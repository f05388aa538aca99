// SPDX-License-Identifier: GPL-3.0-or-later
#include <dwarf.h>
#include <elf.h>

#include "runtimes/image.h"

#define MOST_SEGMENTS 64
#define MOST_DYNAMIC_ENTRIES 1024
#define LONGEST_CHAIN 256
#define LONGEST_SYMBOL 64

/* glibc's loader relocates these entries, and musl's does not. */
static void read_dynamic(struct image *image, u64 addr, u64 start)
{
	Elf64_Dyn entry;

	for (int left = MOST_DYNAMIC_ENTRIES;
	     left && read_bytes(image->memory, addr, &entry, sizeof(entry)) == sizeof(entry) && entry.d_tag;
	     left--, addr += sizeof(entry)) {
		const u64 pointer = entry.d_un.d_ptr + (entry.d_un.d_ptr < start ? image->bias : 0);

		if (entry.d_tag == DT_SYMTAB)
			image->symbols = pointer;
		else if (entry.d_tag == DT_STRTAB)
			image->strings = pointer;
		else if (entry.d_tag == DT_GNU_HASH)
			image->hashes = pointer;
	}
}

bool open_image(struct image *image, struct snapshot *memory, u64 start)
{
	Elf64_Phdr segments[MOST_SEGMENTS] = { 0 };
	Elf64_Ehdr header = { 0 };
	u64 dynamic = 0, frame_index = 0;

	*image = (struct image){ .memory = memory };
	read_bytes(memory, start, &header, sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	read_bytes(memory, start + header.e_phoff, segments, min((int)header.e_phnum, MOST_SEGMENTS) * sizeof(*segments));
	for (const Elf64_Phdr *segment = segments; segment < segments + MOST_SEGMENTS; segment++) {
		if (segment->p_type == PT_LOAD && !segment->p_offset)
			image->bias = start - segment->p_vaddr;
		else if (segment->p_type == PT_DYNAMIC)
			dynamic = segment->p_vaddr;
		else if (segment->p_type == PT_GNU_EH_FRAME)
			frame_index = segment->p_vaddr;
		else if (segment->p_type == PT_TLS)
			image->tls_size = segment->p_memsz;
	}
	image->frame_index = frame_index ? image->bias + frame_index : 0;
	if (dynamic)
		read_dynamic(image, image->bias + dynamic, start);
	return image->hashes;
}

struct stacktrace_range find_symbol(const struct image *image, const char *name)
{
	struct { u32 nr_buckets, first_hashed, nr_filter_words, shift; } table = { 0 };
	u32 hash = 5381, nr, link = 0;
	u64 buckets;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + *letter;
	read_bytes(image->memory, image->hashes, &table, sizeof(table));
	buckets = image->hashes + sizeof(table) + 8ULL * table.nr_filter_words;
	nr = table.nr_buckets ? read_number(image->memory, buckets + 4ULL * (hash % table.nr_buckets), 4) : 0;

	for (int left = LONGEST_CHAIN; nr && left && !(link & 1); left--, nr++) {
		char found[LONGEST_SYMBOL];
		Elf64_Sym symbol = { 0 };

		link = read_number(image->memory, buckets + 4ULL * table.nr_buckets + 4ULL * (nr - table.first_hashed), 4);
		if ((link ^ hash) > 1)
			continue;
		read_bytes(image->memory, image->symbols + nr * sizeof(symbol), &symbol, sizeof(symbol));
		read_text(image->memory, image->strings + symbol.st_name, found, sizeof(found));
		if (symbol.st_shndx != SHN_UNDEF && !strcmp(found, name))
			return (struct stacktrace_range){
				image->bias + symbol.st_value, image->bias + symbol.st_value + symbol.st_size
			};
	}
	return (struct stacktrace_range){ 0 };
}

static s32 read_offset(const struct image *image, u64 addr)
{
	return read_number(image->memory, addr, 4);
}

/* Every linker writes the index, and GCC each FDE's addresses, as signed offsets of 32 bits. */
static u64 find_fde(const struct image *image, u64 start)
{
	enum { COUNT = 8, ENTRIES = 12, ENTRY_SIZE = 8 };
	const u64 index = image->frame_index;

	for (u64 low = 0, high = index ? (u32)read_offset(image, index + COUNT) : 0; low < high;) {
		const u64 middle = (low + high) / 2, entry = index + ENTRIES + middle * ENTRY_SIZE;
		const u64 found = index + read_offset(image, entry);

		if (found == start)
			return index + read_offset(image, entry + 4);
		if (found < start)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* Its FDE follows the function's, and unlike another function's, has a frame from its first byte on. */
struct stacktrace_range find_cold_part(const struct image *image, struct stacktrace_range function)
{
	enum { START = 8, SIZE = 12, AUGMENTATION = 16 };
	const u64 hot = find_fde(image, function.start), fde = hot + 4 + (u32)read_offset(image, hot);
	const u64 start = fde + START + read_offset(image, fde + START);
	const u8 first = read_number(image->memory, fde + AUGMENTATION + 1 + read_number(image->memory, fde + AUGMENTATION, 1), 1);

	if (!hot || (first != DW_CFA_def_cfa && first != DW_CFA_def_cfa_offset))
		return (struct stacktrace_range){ 0 };
	return (struct stacktrace_range){ start, start + (u32)read_offset(image, fde + SIZE) };
}
