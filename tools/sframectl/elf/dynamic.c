// SPDX-License-Identifier: GPL-3.0-or-later
#include "elf/dynamic.h"

bool dynamic_entry(const struct object *object, size_t index, GElf_Dyn *entry)
{
	const GElf_Phdr *dynamic = find_segment(object, PT_DYNAMIC);
	const u8 *bytes;

	if (!dynamic || index >= dynamic->p_filesz / sizeof(*entry))
		return false;
	bytes = object->bytes + dynamic->p_offset + index * sizeof(*entry);
	entry->d_tag = sframe_load(object->abi, bytes, sizeof(u64));
	entry->d_un.d_val = sframe_load(object->abi, bytes + sizeof(u64), sizeof(u64));
	return entry->d_tag != DT_NULL;
}

u64 dynamic_value(const struct object *object, s64 tag)
{
	GElf_Dyn entry;

	for (size_t i = 0; dynamic_entry(object, i, &entry); i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

static const char *whole_string(const u8 *start, size_t room)
{
	return start && memchr(start, '\0', room) ? (const char *)start : NULL;
}

const char *dynamic_string(const struct object *object, u64 strings, u64 offset)
{
	const u8 *start = loaded_bytes(object, strings + offset, 1);

	return start ? whole_string(start, object->bytes + object->size - start) : NULL;
}

const char *interpreter_of(const struct object *object)
{
	const GElf_Phdr *segment = find_segment(object, PT_INTERP);

	return segment && segment->p_filesz ? whole_string(object->bytes + segment->p_offset, segment->p_filesz) : NULL;
}
