// SPDX-License-Identifier: GPL-3.0-or-later
#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>

#include "table/eh-frame.h"

/* The letters of an augmentation that have no data.  G, for memory tags, has no effect here. */
#define BARE_LETTERS "SBG"

static struct cursor cursor_in(const struct object *object, const struct region *region,
			       const u8 *at, const u8 *end)
{
	return (struct cursor){ object->abi, at, end, region->addr + (at - region->bytes), false };
}

/* Without section headers there is no size, but a zero word ends the entries. */
static bool find_by_segment(const struct object *object, struct region *found)
{
	const GElf_Phdr *index = find_segment(object, PT_GNU_EH_FRAME), *load;
	struct region header;
	struct cursor cursor;
	u8 encoding;

	if (!index || !index->p_filesz)
		return false;
	header = (struct region){ object->bytes + index->p_offset, index->p_vaddr, index->p_filesz };
	cursor = cursor_in(object, &header, header.bytes, header.bytes + header.size);

	take_byte(&cursor);
	encoding = take_byte(&cursor);
	take_block(&cursor, 2);
	found->addr = take_address(&cursor, encoding);
	load = find_load(object, found->addr, 1);
	if (cursor.overrun || !load)
		return false;
	found->size = load->p_vaddr + load->p_filesz - found->addr;
	found->bytes = loaded_bytes(object, found->addr, found->size);
	return true;
}

static bool find_eh_frame(const struct object *object, struct region *found)
{
	const GElf_Shdr *section = find_section(object, ".eh_frame");

	if (!section || section->sh_type == SHT_NOBITS || !section->sh_size)
		return find_by_segment(object, found);
	*found = (struct region){ object->bytes + section->sh_offset, section->sh_addr,
				  section->sh_size };
	return true;
}

static bool is_known_encoding(const struct sframe_abi *abi, u8 encoding)
{
	static const u8 zero[8];
	struct cursor trial = { .abi = abi, .at = zero, .end = zero + sizeof(zero) };

	take_address(&trial, encoding);
	return !trial.overrun;
}

/* Step over the data of LETTER.  Return false if its size is not known. */
static bool skip_data(struct cursor *data, char letter)
{
	u8 encoding;

	if (letter == 'L') {
		take_byte(data);
	} else if (letter == 'P') {
		encoding = take_byte(data);
		take_value(data, encoding);
		data->overrun |= (encoding & 0x70) == DW_EH_PE_aligned;
	} else if (!strchr(BARE_LETTERS, letter)) {
		return false;
	}
	return !data->overrun;
}

/*
 * Of the data, only the byte of R matters.  Its place is known if the sizes are
 * of all that comes before it, or of all that comes after.
 */
static bool read_address_encoding(struct cfi_common *common, const char *letters, const char *r,
				  struct cursor data)
{
	struct cursor forward = data;
	u64 from_end = 1;

	while (letters < r && skip_data(&forward, *letters))
		letters++;
	if (letters == r) {
		common->address_encoding = take_byte(&forward);
		return !forward.overrun;
	}

	while (*++r && strchr("L" BARE_LETTERS, *r))
		from_end += *r == 'L';
	if (*r || from_end > (u64)(data.end - data.at))
		return false;
	common->address_encoding = *(data.end - from_end);
	return true;
}

/* A z gives the size of all the data, just so that unknown letters can be passed over. */
static bool read_augmentation(struct cfi_common *common, const char *letters, struct cursor data)
{
	const char *r = strchr(letters, 'R');

	common->has_augmentation_data = *letters == 'z';
	common->signal = strchr(letters, 'S');
	common->uses_key_b = strchr(letters, 'B');
	if (!common->has_augmentation_data)
		return !letters[strspn(letters, BARE_LETTERS)];
	return !r || (read_address_encoding(common, letters + 1, r, data) &&
		      is_known_encoding(data.abi, common->address_encoding));
}

/* ENTRY is what follows a CIE's id.  Return false if there is no memory. */
static bool read_common(struct cfi_common *common, struct cursor entry)
{
	u8 version = take_byte(&entry);
	const char *letters = (const char *)entry.at;
	struct cursor data;

	take_block(&entry, strnlen(letters, entry.end - entry.at) + 1);
	if (entry.overrun || (version != 1 && version != 3 && version != 4))
		return true;
	if (version == 4 && (take_byte(&entry) != SFRAME_WORD_SIZE || take_byte(&entry)))
		return true;

	common->code_factor = take_uleb128(&entry);
	common->data_factor = take_sleb128(&entry);
	common->ra_column = version == 1 ? take_byte(&entry) : take_uleb128(&entry);
	data = take_block(&entry, *letters == 'z' ? take_uleb128(&entry) : 0);
	common->is_understood = !entry.overrun && read_augmentation(common, letters, data);
	return !common->is_understood || cfi_run_initial(common, entry);
}

static int compare_offset(const void *key, const void *item)
{
	return COMPARE(*(const u64 *)key, ((const struct cfi_common *)item)->offset);
}

/* CURSOR is on what follows the pointer to the CIE. */
static bool add_fde(struct unwind_info *info, u64 common_offset, struct cursor cursor)
{
	const struct object *object = info->object;
	struct eh_frame *frames = info->frames;
	const struct cfi_common *common = NULL;
	u64 start, size;

	if (frames->commons.count)
		common = bsearch(&common_offset, frames->commons.items, frames->commons.count,
				 sizeof(*common), compare_offset);
	if (!common)
		return false;
	if (!common->is_understood) {
		info->nr_unread++;
		return true;
	}

	start = take_address(&cursor, common->address_encoding);
	size = take_value(&cursor, common->address_encoding);
	if (common->has_augmentation_data)
		take_block(&cursor, take_uleb128(&cursor));

	/* Linkers leave entries behind for functions that they drop. */
	if (start && size && size <= UINT32_MAX && is_code(object, start, size))
		vector_push(&frames->fdes, (struct fde){ start, start + size, common - frames->commons.items, cursor });
	return !cursor.overrun;
}

/* Take the entry of LENGTH from REST.  One that is just of an unknown kind is no failure. */
static bool read_entry(struct unwind_info *info, const struct region *region, struct cursor *rest, u32 length)
{
	const struct object *object = info->object;
	u64 offset = rest->at - region->bytes - sizeof(length);
	bool is_long = length == UINT32_MAX;
	struct cursor entry = take_block(rest, is_long ? take_unsigned(rest, 8) : length);
	u64 id_offset = entry.at - region->bytes, id = take_unsigned(&entry, is_long ? 8 : 4);
	struct cfi_common *common;

	if (rest->overrun || entry.overrun || (id && !add_fde(info, id_offset - id, entry)))
		return fail(object->problem, "corrupt entry at offset %#" PRIx64 " of .eh_frame", offset);
	if (id)
		return true;

	common = vector_try_extend(&info->frames->commons, 1);
	if (common)
		*common = (struct cfi_common){ .arch = object->arch, .offset = offset };
	return (common && read_common(common, entry)) || fail_for_memory(object->problem);
}

bool eh_frame_read_region(struct unwind_info *info, const struct region *region)
{
	const struct object *object = info->object;
	struct cursor rest = cursor_in(object, region, region->bytes, region->bytes + region->size);

	while (rest.end - rest.at >= 4) {
		u32 length = take_unsigned(&rest, 4);

		/* A section can go on after a terminator; a segment goes on with other things. */
		if (!length && !object->sections.count)
			break;
		if (length && !read_entry(info, region, &rest, length))
			return false;
	}
	vector_sort_by_address(&info->frames->fdes);
	return !info->frames->fdes.failed || fail_for_memory(object->problem);
}

bool eh_frame_read(struct unwind_info *info)
{
	struct region region;

	return !find_eh_frame(info->object, &region) || eh_frame_read_region(info, &region);
}
