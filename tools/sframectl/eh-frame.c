// SPDX-License-Identifier: GPL-3.0-or-later
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>
#include <stdlib.h>

#include "eh-frame.h"

/* Bytes of the file, and where they are loaded. */
struct region {
	const u8 *bytes;
	u64 addr, size;
};

static u64 take_value(struct cursor *cursor, u8 encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return take_uleb128(cursor);
	case DW_EH_PE_sleb128:
		return take_sleb128(cursor);
	case DW_EH_PE_udata2:
		return take_unsigned(cursor, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)take_unsigned(cursor, 2);
	case DW_EH_PE_udata4:
		return take_unsigned(cursor, 4);
	case DW_EH_PE_sdata4:
		return (s32)take_unsigned(cursor, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return take_unsigned(cursor, 8);
	default:
		cursor->overrun = true;
		return 0;
	}
}

static u64 take_address(struct cursor *cursor, u8 encoding, const struct region *region)
{
	u64 here = region->addr + (cursor->at - region->bytes);
	u64 value = take_value(cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return here + value;
	cursor->overrun |= (encoding & 0xf0) != DW_EH_PE_absptr;
	return value;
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
	cursor = (struct cursor){ object->abi, header.bytes, header.bytes + header.size, false };

	take_byte(&cursor);
	encoding = take_byte(&cursor);
	take_block(&cursor, 2);
	found->addr = take_address(&cursor, encoding, &header);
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

static bool read_augmentation(struct cfi_common *common, const char *letters, struct cursor data)
{
	if (!*letters)
		return true;
	if (*letters != 'z')
		return false;

	common->has_augmentation_data = true;
	while (*++letters) {
		switch (*letters) {
		case 'R':
			common->address_encoding = take_byte(&data);
			break;
		case 'P':
			take_value(&data, take_byte(&data));
			break;
		case 'L':
			take_byte(&data);
			break;
		case 'S':
			common->signal = true;
			break;
		case 'B':
			common->uses_key_b = true;
			break;
		case 'G':	/* Memory tags: nothing to do with unwinding. */
			break;
		default:
			return false;
		}
	}
	return !data.overrun;
}

static bool add_common(struct eh_frame *frames, const struct sframe_abi *abi, u64 offset,
		       const Dwarf_CIE *cie)
{
	struct cursor data = { abi, cie->augmentation_data, cie->augmentation_data, false };
	struct cfi_common *common = vector_add(&frames->commons);

	*common = (struct cfi_common){
		.offset = offset,
		.code_factor = cie->code_alignment_factor,
		.data_factor = cie->data_alignment_factor,
		.ra_column = cie->return_address_register,
	};
	if (data.at)
		data.end += cie->augmentation_data_size;
	if (cie->initial_instructions > cie->initial_instructions_end ||
	    !read_augmentation(common, cie->augmentation, data))
		return false;

	cfi_run_initial(common, (struct cursor){
		abi, cie->initial_instructions, cie->initial_instructions_end, false });
	return true;
}

static int compare_offset(const void *key, const void *item)
{
	return COMPARE(*(const u64 *)key, ((const struct cfi_common *)item)->offset);
}

static bool add_fde(struct eh_frame *frames, const struct object *object,
		    const struct region *region, const Dwarf_FDE *entry)
{
	struct cursor cursor = { object->abi, entry->start, entry->end, false };
	const struct cfi_common *common = NULL;
	u64 start, size;

	if (frames->commons.count)
		common = bsearch(&entry->CIE_pointer, frames->commons.items, frames->commons.count,
				 sizeof(*common), compare_offset);
	if (!common)
		return false;

	start = take_address(&cursor, common->address_encoding, region);
	size = take_value(&cursor, common->address_encoding);
	if (common->has_augmentation_data)
		take_block(&cursor, take_uleb128(&cursor));

	/* Linkers leave entries behind for functions that they drop. */
	if (start && size && size <= UINT32_MAX && is_code(object, start, size))
		*vector_add(&frames->fdes) = (struct fde){
			start, start + size, common - frames->commons.items, cursor };
	return !cursor.overrun;
}

/* The position in the file breaks ties, so that the order is always the same. */
static int compare_fdes(const void *left, const void *right)
{
	const struct fde *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->instructions.at, b->instructions.at);
}

static bool read_entries(struct eh_frame *frames, const struct object *object,
			 const struct region *region)
{
	Elf_Data data = { .d_buf = (void *)region->bytes, .d_size = region->size };
	Dwarf_Off offset = 0, next;

	for (; offset + 4 <= region->size; offset = next) {
		Dwarf_CFI_Entry entry;

		/* A section can go on after a terminator; a segment goes on with other things. */
		if (!sframe_load(object->abi, region->bytes + offset, 4)) {
			if (!object->sections.count)
				break;
			next = offset + 4;
		} else if (dwarf_next_cfi(object->header.e_ident, &data, true, offset, &next, &entry) ||
			   !(dwarf_cfi_cie_p(&entry) ?
			     add_common(frames, object->abi, offset, &entry.cie) :
			     add_fde(frames, object, region, &entry.fde))) {
			return fail(object->problem, "corrupt or unknown entry at offset %#" PRIx64
				    " of .eh_frame", offset);
		}
	}
	return true;
}

bool eh_frame_read(struct eh_frame *frames, const struct object *object)
{
	struct region region;

	*frames = (struct eh_frame){ 0 };
	if (!find_eh_frame(object, &region))
		return decline(object->problem, "no .eh_frame");
	if (!read_entries(frames, object, &region))
		return false;
	if (!frames->fdes.count)
		return decline(object->problem, "no function in .eh_frame");

	vector_sort(&frames->fdes, compare_fdes);
	return true;
}

void eh_frame_free(struct eh_frame *frames)
{
	free(frames->commons.items);
	free(frames->fdes.items);
}
