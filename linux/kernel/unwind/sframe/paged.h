/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The decoder's search of a paged table; format.h has the layout.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#ifndef _SFRAME_PAGED_H
#define _SFRAME_PAGED_H

#include "decode.h"
#include "format.h"

static_assert(PAGED_PAGE_SIZE == 1U << PAGED_PAGE_BITS, "a place must span a page");

/*
 * A step is read as the four bytes that end with it, so that steps compare as words do.
 * There is always something before the first.
 */
static __always_inline u64 sframe_step_word_at(const struct sframe_table *table, u32 nr)
{
	return table->steps + ((u64)nr + 1) * table->step_size - sizeof(u32);
}

/* The greatest word of a step that starts at or before @place in its page. */
static __always_inline u32 sframe_last_step_word(u32 place)
{
	return ((place + 1) << PAGED_RULE_BITS) - 1;
}

static __always_inline u32 sframe_step_place(u32 word)
{
	return word >> PAGED_RULE_BITS;
}

static __always_inline u32 sframe_step_rule(const struct sframe_table *table, u32 word)
{
	return (word & sframe_last_step_word(0)) >> 8 * (sizeof(word) - table->step_size);
}

/* Finish what sframe_open() has begun, for a table of @size bytes with this @header. */
static inline enum sframe_status sframe_open_paged(struct sframe_table *table, const u8 *header,
						   u64 size)
{
	u8 auxiliary[PAGED_HEADER_SIZE];
	u32 step_size;

	table->nr_pages = table->nr_functions;
	table->nr_functions = 0;
	table->nr_steps = sframe_load(table->abi, header + 12, 4);
	table->steps = table->index + ((u64)table->nr_pages + 1) * PAGED_NUMBER_SIZE;
	if (table->auxiliary_size != sizeof(auxiliary))
		return SFRAME_BAD_VERSION;
	if (table->steps > size)
		return SFRAME_TRUNCATED;
	if (!sframe_read(table->memory, table->start + SFRAME_HEADER_SIZE, auxiliary,
			 sizeof(auxiliary)))
		return SFRAME_TABLE_FAULT;

	step_size = sframe_load(table->abi, auxiliary + EXTENSION_HEADER_SIZE, 4);
	if (memcmp(auxiliary, EXTENSION_SIGNATURE, EXTENSION_HEADER_SIZE) ||
	    (step_size != 3 && step_size != 4))
		return SFRAME_BAD_VERSION;
	table->step_size = step_size;
	table->first_page = sframe_load(table->abi, auxiliary + 8, 8);
	if (table->steps + (u64)table->nr_steps * step_size > size)
		return SFRAME_TRUNCATED;
	return SFRAME_OK;
}

static inline bool sframe_read_step(const struct sframe_table *table, u32 nr, u32 *word)
{
	u8 bytes[sizeof(u32)];

	if (!sframe_read(table->memory, table->start + sframe_step_word_at(table, nr), bytes,
			 sizeof(bytes)))
		return false;
	*word = get_unaligned_le32(bytes);
	return true;
}

/*
 * Find the number of the rule for @pc, an offset from the table.  Within the pages,
 * set @extent to how many bytes from there on have it, up to the end of the page.
 */
static inline enum sframe_status sframe_find_step(const struct sframe_table *table, u64 pc,
						  u32 *rule, u32 *extent)
{
	u64 page = (pc - table->first_page) / PAGED_PAGE_SIZE;
	u32 place = (pc - table->first_page) % PAGED_PAGE_SIZE, low, high, word;
	u8 numbers[2 * PAGED_NUMBER_SIZE];

	if (page >= table->nr_pages)
		return SFRAME_NO_ENTRY;
	if (!sframe_read(table->memory, table->start + table->index + page * PAGED_NUMBER_SIZE,
			 numbers, sizeof(numbers)))
		return SFRAME_TABLE_FAULT;
	low = sframe_load(table->abi, numbers, PAGED_NUMBER_SIZE);
	high = sframe_load(table->abi, numbers + PAGED_NUMBER_SIZE, PAGED_NUMBER_SIZE);
	if (high > table->nr_steps || low > high || high - low > PAGED_PAGE_SIZE)
		return SFRAME_BAD_ENTRY;

	*extent = PAGED_PAGE_SIZE - place;
	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (!sframe_read_step(table, middle, &word))
			return SFRAME_TABLE_FAULT;
		if (word <= sframe_last_step_word(place)) {
			low = middle + 1;
		} else {
			high = middle;
			*extent = sframe_step_place(word) - place;
		}
	}

	/* That can be a step of an earlier page. */
	if (low && !sframe_read_step(table, low - 1, &word))
		return SFRAME_TABLE_FAULT;
	*rule = low ? sframe_step_rule(table, word) : 0;
	return *rule ? SFRAME_OK : SFRAME_NO_ENTRY;
}

#endif /* _SFRAME_PAGED_H */
