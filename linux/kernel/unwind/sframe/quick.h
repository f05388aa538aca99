/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A short cut past the decoder, from a resident table straight to a cached rule.
 *
 * It reads the layouts that today's tools write for this architecture, and gives up on
 * anything but a plain row.  Where it gives a result, sframe_lookup() gives the same,
 * even for a damaged table; so it makes the same probes, in the same order.
 *
 * The bytes can change between any two reads, but the header is a copy.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#ifndef _SFRAME_QUICK_H
#define _SFRAME_QUICK_H

#include "paged.h"
#include "resident.h"

/* What a look-up takes of a walk's budget, and each row that it may have to pass. */
#define SFRAME_COST_QUICK	450
#define SFRAME_COST_QUICK_ROW	20

/* The rows of a longer function are left to the decoder, which stops with the budget. */
#define SFRAME_MAX_QUICK_ROWS	1024

/**
 * struct sframe_quick_row - what a look-up has found
 * @words:  the row's data, as an offset into the table; 0 if there is no entry
 * @info:   its info byte
 * @before: how many bytes the row starts before the address
 * @after:  how many it has from there on
 */
struct sframe_quick_row {
	u64	words;
	u32	info;
	u32	before;
	u32	after;
};

static __always_inline u32 sframe_quick_load(const u8 *bytes, unsigned int width)
{
	if (width == 1)
		return *bytes;
	return width == 2 ? get_unaligned((const u16 *)bytes) : get_unaligned((const u32 *)bytes);
}

static __always_inline s64 sframe_quick_start(const u8 *bytes, u64 entry)
{
	return get_unaligned((const u64 *)(bytes + entry)) + entry;
}

/* Return the end of the index entries of the functions that start at or before @pc. */
static __always_inline u64 sframe_quick_search(const struct sframe_resident_table *table, s64 pc)
{
	u64 low = table->header.index;
	u64 size = (u64)table->header.nr_functions * V3_INDEX_ENTRY_SIZE;

	while (size) {
		u64 half = size / 2 & -V3_INDEX_ENTRY_SIZE;

		if (sframe_quick_start(table->bytes, low + half) > pc) {
			size = half;
		} else {
			half += V3_INDEX_ENTRY_SIZE;
			low += half;
			size -= half;
		}
	}
	return low;
}

/* Find the last of @count rows at @next that starts at or before the offset @pc. */
static __always_inline bool sframe_quick_rows(const struct sframe_resident_table *table, u64 next,
					      u32 count, unsigned int pc_width, u32 pc,
					      struct sframe_quick_row *row)
{
	const u64 end = table->header.rows + table->header.rows_size;
	const u8 *bytes = table->bytes;

	do {
		u32 start;

		if (next + pc_width >= end)
			return false;
		start = sframe_quick_load(bytes + next, pc_width);
		if (start > pc) {
			row->after = min(row->after, start - pc);
			break;
		}

		row->before = pc - start;
		row->info = bytes[next + pc_width];
		if (ROW_WIDTH_CODE(row->info) > MAX_WIDTH_CODE)
			return false;
		row->words = next + pc_width + 1;
		next = row->words + (ROW_NR_WORDS(row->info) << ROW_WIDTH_CODE(row->info));
	} while (--count);
	return row->words && next <= end;
}

/* The words that a row leaves out read as 0. */
static __always_inline s32 sframe_quick_word(const u8 *words, u32 info, unsigned int nr)
{
	if (nr >= ROW_NR_WORDS(info))
		return 0;
	if (!ROW_WIDTH_CODE(info))
		return (s8)words[nr];
	if (ROW_WIDTH_CODE(info) == 1)
		return (s16)sframe_quick_load(words + 2 * nr, 2);
	return sframe_quick_load(words + 4 * nr, 4);
}

static __always_inline bool sframe_quick_condense(const u8 *words, u32 info,
						  struct sframe_cached_rule *rule)
{
	/* A call that pushes the return address leaves it at a fixed place. */
	s32 ra = SFRAME_ARCH_CALL_SIZE ? -SFRAME_ARCH_CALL_SIZE : sframe_quick_word(words, info, 1);
	s32 fp = sframe_quick_word(words, info, SFRAME_ARCH_CALL_SIZE ? 1 : 2);
	s64 cfa = (s64)sframe_quick_word(words, info, 0) * SFRAME_ARCH_CFA_SCALE +
		  SFRAME_ARCH_SP_BIAS;

	if (!ROW_NR_WORDS(info)) {
		rule->kind = SFRAME_NO_CALLER;
		return true;
	}
	return cfa == (s32)cfa && sframe_condense(rule, info & ROW_CFA_FROM_SP, cfa, ra, fp);
}

/* The same for the function whose attributes are at @at from the start of the rows. */
static __always_inline bool sframe_quick_function(const struct sframe_resident_table *table, u64 at,
						  u32 pc, struct sframe_quick_row *row,
						  struct sframe_memory *memory)
{
	const u8 *attributes;
	u32 count, info;

	if (at + V3_ATTRIBUTES_SIZE > table->header.rows_size)
		return false;
	at = table->header.rows + array_index_nospec(at, table->header.rows_size);
	attributes = table->bytes + at;
	count = sframe_quick_load(attributes, 2);
	info = attributes[2] & (FUNC_WIDTH_CODE(~0) | FUNC_REPEATS | FUNC_SIGNAL);
	if (count - 1 >= SFRAME_MAX_QUICK_ROWS || FUNC_TYPE(attributes[3]) != FUNC_TYPE_DEFAULT)
		return false;

	sframe_spend(memory, count * SFRAME_COST_QUICK_ROW);
	at += V3_ATTRIBUTES_SIZE;
	if (info == 0)
		return sframe_quick_rows(table, at, count, 1, pc, row);
	if (info == 1)
		return sframe_quick_rows(table, at, count, 2, pc, row);
	return info == 2 && sframe_quick_rows(table, at, count, 4, pc, row);
}

/* Fill in @row for @pc, an offset from a table that has an index of functions. */
static __always_inline bool sframe_quick_by_function(const struct sframe_resident_table *table,
						     s64 pc, struct sframe_quick_row *row,
						     struct sframe_memory *memory)
{
	u64 entry = sframe_quick_search(table, pc), offset;
	u32 size;

	if (entry == table->header.index)
		return true;
	entry -= V3_INDEX_ENTRY_SIZE;
	offset = (u64)pc - sframe_quick_start(table->bytes, entry);
	size = sframe_quick_load(table->bytes + entry + 8, 4);
	if (offset >= size)
		return size;

	row->after = size - offset;
	return sframe_quick_function(table, sframe_quick_load(table->bytes + entry + 12, 4), offset,
				     row, memory);
}

/* Return the word of the step for @place, among the @count from @first on; or 0 for none. */
static __always_inline u32 sframe_quick_step(const struct sframe_resident_table *table, u32 first,
					     u32 count, u32 place, struct sframe_quick_row *row)
{
	const u64 size = table->header.step_size;
	const u8 *low = table->bytes + sframe_step_word_at(&table->header, first), *start = low;
	u32 word;

	row->after = PAGED_PAGE_SIZE - place;
	while (count) {
		u32 half = count / 2;

		word = get_unaligned_le32(low + half * size);
		if (word <= sframe_last_step_word(place)) {
			low += (half + 1) * size;
			count -= half + 1;
		} else {
			count = half;
			row->after = sframe_step_place(word) - place;
		}
	}

	word = low > start || first ? get_unaligned_le32(low - size) : 0;
	row->before = place - (low > start ? min(place, sframe_step_place(word)) : 0);
	return word;
}

/* Fill in @row from rule number @nr of a paged table. */
static __always_inline bool sframe_quick_rule(const struct sframe_resident_table *table, u64 nr,
					      struct sframe_quick_row *row)
{
	const u8 *rules = table->bytes + table->header.rows;
	const u64 size = table->header.rows_size;
	u64 at = nr * PAGED_NUMBER_SIZE;

	if (at + PAGED_NUMBER_SIZE > size)
		return false;
	at = sframe_quick_load(rules + array_index_nospec(at, size), PAGED_NUMBER_SIZE);
	if (at + 2 > size)
		return false;
	at = array_index_nospec(at, size);
	row->info = rules[at + 1];
	row->words = table->header.rows + at + 2;
	return rules[at] == FUNC_TYPE_DEFAULT && ROW_WIDTH_CODE(row->info) <= MAX_WIDTH_CODE &&
	       at + 2 + (ROW_NR_WORDS(row->info) << ROW_WIDTH_CODE(row->info)) <= size;
}

/* As sframe_quick_by_function(), for a paged table. */
static __always_inline bool sframe_quick_by_page(const struct sframe_resident_table *table, u64 pc,
						 struct sframe_quick_row *row)
{
	const struct sframe_table *header = &table->header;
	u64 page = (pc - header->first_page) / PAGED_PAGE_SIZE;
	const u8 *numbers;
	u32 first, end, word, nr;

	if (page >= header->nr_pages)
		return true;
	numbers = table->bytes + header->index +
		  array_index_nospec(page, header->nr_pages) * PAGED_NUMBER_SIZE;
	first = sframe_quick_load(numbers, PAGED_NUMBER_SIZE);
	end = sframe_quick_load(numbers + PAGED_NUMBER_SIZE, PAGED_NUMBER_SIZE);
	if (end > header->nr_steps || first > end || end - first > PAGED_PAGE_SIZE)
		return false;

	first = array_index_nospec(first, header->nr_steps + 1UL);
	word = sframe_quick_step(table, first, (end - first) % (2 * PAGED_PAGE_SIZE),
				 (pc - header->first_page) % PAGED_PAGE_SIZE, row);
	nr = sframe_step_rule(header, word);
	return !nr || sframe_quick_rule(table, nr, row);
}

/**
 * sframe_decode_quickly - find the rule for an address, if it is of a common kind
 * @table:  a table that @is_quick
 * @pc:     the address, as an offset from the table
 * @rule:   gets all but its offset and generation
 * @row:    gets bytes around @pc that have the same rule, if the table is in order
 * @memory: whose budget pays
 *
 * Return: false if only sframe_lookup() can tell.
 */
static __always_inline bool sframe_decode_quickly(const struct sframe_resident_table *table, s64 pc,
						  struct sframe_cached_rule *rule,
						  struct sframe_quick_row *row,
						  struct sframe_memory *memory)
{
	sframe_spend(memory, SFRAME_COST_QUICK);
	*row = (struct sframe_quick_row){ .after = 1 };
	if (table->header.version == PAGED_VERSION ?
	    !sframe_quick_by_page(table, pc, row) :
	    !sframe_quick_by_function(table, pc, row, memory))
		return false;

	rule->kind = SFRAME_NO_RULE;
	return !row->words || sframe_quick_condense(table->bytes + row->words, row->info, rule);
}

#endif /* _SFRAME_QUICK_H */
