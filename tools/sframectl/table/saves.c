// SPDX-License-Identifier: GPL-3.0-or-later
#include "format.h"
#include "table/saves.h"
#include "util/hash.h"

static void add_change(struct save_lists *lists, const struct sframe_abi *abi, u16 distance, u8 reg, s16 at)
{
	u8 *out = vector_try_extend(&lists->bytes, SAVE_CHANGE_SIZE);

	if (out)
		put_number(abi, put_number(abi, put_number(abi, out, distance, 2), reg, 1), (u16)at, 2);
}

static void add_changes(struct save_lists *lists, const struct object *object, const struct span *spans, size_t count)
{
	struct saves last = { 0 };
	u64 reached = spans->start;

	for (const struct span *span = spans; span < spans + count; span++) {
		u32 left = object->arch->callee_saved;

		for (unsigned int nr = 0; left && span->kind == SPAN_RULE; nr++, left &= left - 1) {
			if (span->saves.at[nr] == last.at[nr])
				continue;
			for (; span->start - reached > UINT16_MAX; reached += UINT16_MAX)
				add_change(lists, object->abi, UINT16_MAX, SAVE_NO_REG, 0);
			add_change(lists, object->abi, span->start - reached, __builtin_ctz(left), span->saves.at[nr]);
			last.at[nr] = span->saves.at[nr];
			reached = span->start;
		}
	}
	add_change(lists, object->abi, 0, SAVE_END, 0);
}

void add_save_list(struct save_lists *lists, const struct object *object, const struct span *spans, size_t count)
{
	size_t start = lists->bytes.count, size;
	u32 *recent;

	add_changes(lists, object, spans, count);
	if (lists->bytes.failed)
		return;

	size = lists->bytes.count - start;
	recent = &lists->recent[(hash_bytes(SFRAME_HASH_START, lists->bytes.items + start,
					    size) >> 32) % NR_RECENT_LISTS];
	if (*recent + size <= start && !memcmp(lists->bytes.items + *recent, lists->bytes.items + start, size))
		lists->bytes.count = start;
	else
		*recent = start;
	vector_push(&lists->offsets, *recent);
}

u64 save_lists_size(const struct save_lists *lists)
{
	return lists->offsets.count * SAVE_INDEX_ENTRY_SIZE + lists->bytes.count;
}

void place_save_lists(const struct save_lists *lists, const struct sframe_abi *abi, u8 *out)
{
	vector_for_each(offset, &lists->offsets)
		out = put_number(abi, out, lists->offsets.count * SAVE_INDEX_ENTRY_SIZE + *offset,
				 SAVE_INDEX_ENTRY_SIZE);
	if (lists->bytes.count)
		memcpy(out, lists->bytes.items, lists->bytes.count);
}

bool has_saves(const struct sframe_table *table, const struct arch *arch, u64 pc, const struct saves *saves)
{
	struct sframe_saves found, wanted = { 0 };
	unsigned int nr = 0;

	for (u32 left = arch->callee_saved; left; left &= left - 1)
		wanted.at[__builtin_ctz(left)] = saves->at[nr++];
	return sframe_lookup_saves(table, pc, &found) && !memcmp(&found, &wanted, sizeof(found));
}
