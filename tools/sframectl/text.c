// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "text.h"

#define X86_LONGEST_INSTRUCTION 15

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct text_range *)a)->start, ((const struct text_range *)b)->start);
}

static void add_range(struct text *text, u64 start, u64 size)
{
	if (size && is_code(text->object, start, size))
		*vector_add(&text->ranges) = (struct text_range){ start, start + size };
}

void text_read(struct text *text, const struct object *object)
{
	u64 reached = 0;

	*text = (struct text){ .object = object };
	vector_for_each(section, &object->sections)
		if (section->sh_flags & SHF_EXECINSTR && section->sh_flags & SHF_ALLOC)
			add_range(text, section->sh_addr, section->sh_size);
	if (!text->ranges.count)
		vector_for_each(segment, &object->segments)
			if (segment->p_type == PT_LOAD)
				add_range(text, segment->p_vaddr, segment->p_filesz);

	vector_sort(&text->ranges, compare_ranges);
	vector_for_each(range, &text->ranges) {
		range->start = MAX(range->start, reached);
		range->end = reached = MAX(range->end, reached);
	}
}

void text_free(struct text *text)
{
	free(text->ranges.items);
}

/* These return the size of the filler at CODE, or 0. */
static u64 x86_filler(const u8 *code, u64 size)
{
	u8 copy[2 * X86_LONGEST_INSTRUCTION] = { 0 }, *at = copy;

	memcpy(copy, code, MIN(size, X86_LONGEST_INSTRUCTION));
	if (!*at || *at == 0xcc)
		return 1;
	while (*at == 0x66 || *at == 0x2e)
		at++;
	if (*at == 0x90)
		return at + 1 - copy;
	if (at[0] != 0x0f || at[1] != 0x1f)
		return 0;

	/* The long nop, whose operand can have an index and a displacement. */
	return at + 3 - copy + ((at[2] & 7) == 4) + (at[2] >> 6 == 1 ? 1 : at[2] >> 6 == 2 ? 4 : 0);
}

static u64 filler(const struct object *object, const u8 *code, u64 size)
{
	if (object->abi_id == SFRAME_ABI_AMD64)
		return x86_filler(code, size);
	if (object->abi_id == SFRAME_ABI_S390X)
		return size >= 2 && (code[0] == 7 ? code[1] < 0x10 : !code[0] && !code[1]) ? 2 : 0;
	return size >= 4 && (!memcmp(code, "\x1f\x20\x03\xd5", 4) || !memcmp(code, "\0\0\0\0", 4)) ? 4 : 0;
}

static u64 size_after_padding(const struct object *object, u64 start, u64 size)
{
	const u8 *code = loaded_bytes(object, start, size);

	for (u64 length; size && (length = filler(object, code, size)) && length <= size; code += length)
		size -= length;
	return size;
}

u64 text_between(struct text *text, u64 start, u64 end)
{
	u64 size = 0;

	for (; text->next < text->ranges.count; text->next++) {
		const struct text_range *range = &text->ranges.items[text->next];
		u64 from = MAX(start, range->start), to = MIN(end, range->end);

		if (from < to)
			size += size_after_padding(text->object, from, to - from);
		if (range->end > end)
			break;
	}
	return size;
}
