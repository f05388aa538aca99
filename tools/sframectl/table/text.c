// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "table/text.h"

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static void add_range(struct text *text, u64 start, u64 size)
{
	if (size && is_code(text->object, start, size))
		vector_push(&text->ranges, (struct range){ start, start + size });
}

bool text_read(struct text *text, const struct object *object)
{
	u64 reached = 0;

	*text = (struct text){ .object = object };
	vector_for_each(section, &object->sections)
		if (is_code_section(object, section))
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
	return !text->ranges.failed || fail_for_memory(object->problem);
}

void text_free(struct text *text)
{
	free(text->ranges.items);
}

u64 size_after_padding(const struct object *object, u64 start, u64 size)
{
	struct code rest = loaded_code(object, start, size);

	for (u64 length; rest.size && (length = object->arch->filler_size(&rest)) && length <= rest.size;)
		rest = (struct code){ rest.bytes + length, rest.addr + length, rest.size - length };
	return rest.size;
}

u64 text_between(struct text *text, u64 start, u64 end)
{
	u64 size = 0;

	for (; text->next < text->ranges.count; text->next++) {
		const struct range *range = &text->ranges.items[text->next];
		u64 from = MAX(start, range->start), to = MIN(end, range->end);

		if (from < to)
			size += size_after_padding(text->object, from, to - from);
		if (range->end > end)
			break;
	}
	return size;
}
