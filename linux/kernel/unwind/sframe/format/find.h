/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The search for an address's row: by function in an SFrame table, by page in a paged one.
 *
 * A table in the task's memory can change between any two reads.  So each offset is
 * checked against the bounds that sframe_open() saw, and no loop relies on the contents
 * to end.  All of this is inline, so that the search of a copy reads plain memory.
 */
#ifndef _SFRAME_FIND_H
#define _SFRAME_FIND_H

#include "decode.h"
#include "format.h"

static_assert(PAGED_PAGE_SIZE == 1U << PAGED_PAGE_BITS, "a place must span a page");

/* What passing a row takes of a walk's budget, and as much again to read it in a copy. */
#define SFRAME_COST_ROW		20

/**
 * struct sframe_reader - one look-up in a table
 * @table:   its checked header
 * @abi:     the table's, which the caller may know as a constant
 * @memory:  whose budget pays
 * @is_copy: the table is at @table->bytes
 * @buffer:  otherwise, room for %SFRAME_MAX_FETCH bytes
 */
struct sframe_reader {
	const struct sframe_table	*table;
	const struct sframe_abi		*abi;
	struct sframe_memory		*memory;
	bool				is_copy;
	u8				*buffer;
};

#define SFRAME_MAX_FETCH	(SFRAME_MAX_REGS * PAGED_SAVE_SIZE)

/**
 * struct sframe_row - what a search has found
 * @words:  where its data is, from the start of the table's rows
 * @before: for how many bytes before the address the search would find the same
 * @after:  for how many from there on; these two are set whatever the result
 * @info:   its info byte
 * @type:   that of its function
 * @signal: its function is marked as a signal frame
 */
struct sframe_row {
	u64	words;
	u32	before;
	u32	after;
	u32	info;
	u32	type;
	bool	signal;
};

static inline struct sframe_reader sframe_reader_of(const struct sframe_table *table, u8 *buffer)
{
	return (struct sframe_reader){ table, table->abi, table->memory, table->bytes, buffer };
}

/* Point @bytes at the @len bytes from @offset, until the next fetch.  They are in the table. */
static __always_inline bool sframe_fetch(const struct sframe_reader *reader, u64 offset,
					 unsigned int len, const u8 **bytes)
{
	*bytes = reader->is_copy ? reader->table->bytes + offset : reader->buffer;
	return reader->is_copy || sframe_read_table(reader->memory, reader->table->start + offset,
						    reader->buffer, len);
}

/* The same for an @offset into the rows, which the table itself has given. */
static __always_inline enum sframe_status sframe_fetch_rows(const struct sframe_reader *reader,
							    u64 offset, unsigned int len,
							    const u8 **bytes)
{
	u64 size = reader->table->rows_size;

	if (unlikely(offset + len > size))
		return SFRAME_BAD_ENTRY;
	offset = reader->table->rows + array_index_nospec(offset, size + 1);
	return sframe_fetch(reader, offset, len, bytes) ? SFRAME_OK : SFRAME_TABLE_FAULT;
}

static __always_inline unsigned int sframe_row_size(u32 info)
{
	return ROW_NR_WORDS(info) << ROW_WIDTH_CODE(info);
}

/* What an entry without rows means. */
static inline enum sframe_status sframe_rowless(u32 type, bool signal)
{
	if (signal)
		return SFRAME_SIGNAL_TRAMPOLINE;
	return type == FUNC_TYPE_DEFAULT ? SFRAME_OUTERMOST : SFRAME_BAD_ENTRY;
}

/* An entry of the index.  @start is an offset from the table, and @rows from its rows. */
struct sframe_function {
	s64	start;
	u64	rows;
	u32	size;
	u32	nr_rows;
	u32	info;
	u32	type;
	u32	repeat_size;
};

static __always_inline unsigned int sframe_entry_size(unsigned int version)
{
	return version == 2 ? V2_INDEX_ENTRY_SIZE : V3_INDEX_ENTRY_SIZE;
}

/* @entry is the index entry at @offset. */
static __always_inline s64 sframe_function_start(const struct sframe_reader *reader,
						 unsigned int version, const u8 *entry, u64 offset)
{
	u64 start = version == 2 ? (u64)(s32)sframe_load(reader->abi, entry, 4) :
				   sframe_load(reader->abi, entry, 8);

	return start + (offset & -(u64)!!(reader->table->flags & FLAG_PC_RELATIVE));
}

/* In version 3 this leaves some fields to sframe_read_attributes(). */
static __always_inline bool sframe_read_entry(const struct sframe_reader *reader,
					      unsigned int version, u64 offset,
					      struct sframe_function *func)
{
	const unsigned int after_start = version == 2 ? 4 : 8;
	const u8 *entry;

	if (!sframe_fetch(reader, offset, sframe_entry_size(version), &entry))
		return false;
	func->start = sframe_function_start(reader, version, entry, offset);
	func->size = sframe_load(reader->abi, entry + after_start, 4);
	func->rows = sframe_load(reader->abi, entry + after_start + 4, 4);
	if (version == 2) {
		func->nr_rows = sframe_load(reader->abi, entry + 12, 4);
		func->info = entry[16] & ~FUNC_SIGNAL;
		func->type = FUNC_TYPE_DEFAULT;
		func->repeat_size = entry[17];
	}
	return true;
}

static __always_inline enum sframe_status sframe_read_attributes(const struct sframe_reader *reader,
								 struct sframe_function *func)
{
	enum sframe_status status;
	const u8 *attributes;

	status = sframe_fetch_rows(reader, func->rows, V3_ATTRIBUTES_SIZE, &attributes);
	if (status != SFRAME_OK)
		return status;
	func->rows += V3_ATTRIBUTES_SIZE;
	func->nr_rows = sframe_load(reader->abi, attributes, 2);
	func->info = attributes[2];
	func->type = FUNC_TYPE(attributes[3]);
	func->repeat_size = attributes[4];
	return SFRAME_OK;
}

/*
 * Move @offset past those of the @count entries there that start at or before @key.  They are
 * functions or changes, as @version says.  The first probe leaves a power of two of them.
 */
static __always_inline bool sframe_bisect(const struct sframe_reader *reader, unsigned int version,
					  u64 *offset, u32 count, u64 size, s64 key)
{
	u64 stride = size << fls(count / 2), middle = *offset + count * size - stride;
	u64 found = *offset - size;
	const u8 *entry;

	for (; count && stride >= size; stride /= 2, middle = found + stride) {
		if (!sframe_fetch(reader, middle, version == PAGED_VERSION ? 4 : 8, &entry))
			return false;
		if (version == PAGED_VERSION ? get_unaligned_le32(entry) <= (u32)key :
		    sframe_function_start(reader, version, entry, middle) <= key)
			found = middle;
	}
	*offset = found + size;
	return true;
}

/* Find the function that holds @pc, an offset from the table. */
static __always_inline enum sframe_status sframe_find_function(const struct sframe_reader *reader,
							       unsigned int version, s64 pc,
							       struct sframe_function *func)
{
	const u64 size = sframe_entry_size(version);
	u64 offset = reader->table->index;

	if (!sframe_bisect(reader, version, &offset, reader->table->nr_functions, size, pc))
		return SFRAME_TABLE_FAULT;

	/*
	 * A function of no instructions shares its address with the next one,
	 * and the linker may sort it behind that one.
	 */
	for (u32 tries = SFRAME_MAX_ROWS; tries && offset > reader->table->index; tries--) {
		offset -= size;
		if (!sframe_read_entry(reader, version, offset, func))
			return SFRAME_TABLE_FAULT;
		if ((u64)pc - (u64)func->start < func->size)
			return version == 2 ? SFRAME_OK : sframe_read_attributes(reader, func);
		if (func->size)
			break;
		if (!sframe_afford(reader->memory, SFRAME_COST_ROW))
			return SFRAME_TABLE_FAULT;
	}
	return SFRAME_NO_ENTRY;
}

/* Find the last row of @func that starts at or before @pc, an offset into that. */
static __always_inline enum sframe_status sframe_scan_rows(const struct sframe_reader *reader,
							   const struct sframe_function *func,
							   unsigned int pc_width, u32 pc,
							   struct sframe_row *row)
{
	u64 next = func->rows;

	for (u32 left = func->nr_rows; left; left--) {
		enum sframe_status status;
		const u8 *head;
		u32 start;

		if (!sframe_afford(reader->memory, SFRAME_COST_ROW << reader->is_copy))
			return SFRAME_TABLE_FAULT;
		status = sframe_fetch_rows(reader, next, pc_width + 1, &head);
		if (status != SFRAME_OK)
			return status;
		start = sframe_load(reader->abi, head, pc_width);
		if (start > pc) {
			row->after = min(row->after, start - pc);
			break;
		}

		row->before = pc - start;
		row->info = head[pc_width];
		if (ROW_WIDTH_CODE(row->info) > MAX_WIDTH_CODE)
			return SFRAME_BAD_ENTRY;
		row->words = next + pc_width + 1;
		next = row->words + sframe_row_size(row->info);
	}
	return row->words ? SFRAME_OK : SFRAME_NO_ENTRY;
}

static __always_inline enum sframe_status sframe_search_index(const struct sframe_reader *reader,
							      unsigned int version, u64 pc,
							      struct sframe_row *row)
{
	struct sframe_function func = {};
	enum sframe_status status;

	status = sframe_find_function(reader, version, pc, &func);
	if (status != SFRAME_OK)
		return status;
	pc -= func.start;
	row->after = func.size - pc;
	row->type = func.type;
	row->signal = func.info & FUNC_SIGNAL;

	if (FUNC_WIDTH_CODE(func.info) > MAX_WIDTH_CODE || func.type > FUNC_TYPE_FLEXIBLE ||
	    func.nr_rows > SFRAME_MAX_ROWS || ((func.info & FUNC_REPEATS) && !func.repeat_size))
		return SFRAME_BAD_ENTRY;
	if (!func.nr_rows)
		return version == 2 ? SFRAME_NO_ENTRY : sframe_rowless(row->type, row->signal);
	if (func.info & FUNC_REPEATS) {
		pc %= func.repeat_size;
		row->after = min(row->after, func.repeat_size - (u32)pc);
	}
	if (likely(!FUNC_WIDTH_CODE(func.info)))
		return sframe_scan_rows(reader, &func, 1, pc, row);
	return sframe_scan_rows(reader, &func, 1U << FUNC_WIDTH_CODE(func.info), pc, row);
}

/*
 * Find the change that holds at @place, among the @count from number @first on.  It is read
 * as the four bytes that end with it, so that changes compare as words do; there is always
 * something before the first.  Set @word to that, or to 0 if there is none.
 */
static __always_inline bool sframe_find_change(const struct sframe_reader *reader, u64 first,
					       u64 count, u32 place, u32 *word,
					       struct sframe_row *row)
{
	const u32 last = ((place + 1) << PAGED_RULE_BITS) - 1;
	const u64 size = reader->table->change_size;
	const u64 start = reader->table->changes + (first + 1) * size - sizeof(u32);
	u64 offset = start;
	const u8 *bytes;

	if (!sframe_bisect(reader, PAGED_VERSION, &offset, count, size, last))
		return false;
	row->after = PAGED_PAGE_SIZE - place;
	if (offset < start + count * size) {
		if (!sframe_fetch(reader, offset, sizeof(u32), &bytes))
			return false;
		row->after = max(get_unaligned_le32(bytes) >> PAGED_RULE_BITS, place + 1) - place;
	}

	/* That can be a change in an earlier page. */
	*word = 0;
	if (offset > start || first) {
		if (!sframe_fetch(reader, offset - size, sizeof(u32), &bytes))
			return false;
		*word = get_unaligned_le32(bytes);
	}
	row->before = place - (offset > start ? min(place, *word >> PAGED_RULE_BITS) : 0);
	return true;
}

static __always_inline enum sframe_status sframe_read_paged_rule(const struct sframe_reader *reader,
								 u64 nr, struct sframe_row *row)
{
	enum sframe_status status;
	const u8 *bytes;

	status = sframe_fetch_rows(reader, nr * PAGED_NUMBER_SIZE, PAGED_NUMBER_SIZE, &bytes);
	if (status != SFRAME_OK)
		return status;
	row->words = sframe_load(reader->abi, bytes, PAGED_NUMBER_SIZE);
	status = sframe_fetch_rows(reader, row->words, 2, &bytes);
	if (status != SFRAME_OK)
		return status;

	row->words += 2;
	row->info = bytes[1];
	row->type = FUNC_TYPE_DEFAULT;
	row->signal = false;
	if (unlikely(ROW_WIDTH_CODE(row->info) > MAX_WIDTH_CODE))
		return SFRAME_BAD_ENTRY;
	if (likely(bytes[0] == FUNC_TYPE_DEFAULT))
		return SFRAME_OK;

	row->type = FUNC_TYPE(bytes[0]);
	row->signal = bytes[0] & PAGED_SIGNAL;
	if (row->type > FUNC_TYPE_FLEXIBLE && row->type < FUNC_TYPE_ANCHORED)
		return SFRAME_BAD_ENTRY;
	return bytes[0] & PAGED_NO_ROW ? sframe_rowless(row->type, row->signal) : SFRAME_OK;
}

static __always_inline enum sframe_status sframe_search_pages(const struct sframe_reader *reader,
							      u64 pc, struct sframe_row *row)
{
	const struct sframe_table *table = reader->table;
	u64 page = (pc - table->first_page) / PAGED_PAGE_SIZE, first, end;
	const u8 *numbers;
	u32 word;

	if (page >= table->nr_pages)
		return SFRAME_NO_ENTRY;
	page = array_index_nospec(page, table->nr_pages);
	if (!sframe_fetch(reader, table->index + page * PAGED_NUMBER_SIZE, 2 * PAGED_NUMBER_SIZE,
			  &numbers))
		return SFRAME_TABLE_FAULT;
	first = sframe_load(reader->abi, numbers, PAGED_NUMBER_SIZE);
	end = sframe_load(reader->abi, numbers + PAGED_NUMBER_SIZE, PAGED_NUMBER_SIZE);
	if (end > table->nr_changes || end - first > PAGED_PAGE_SIZE)
		return SFRAME_BAD_ENTRY;

	/* Nor can speculation go far beyond the changes. */
	if (!sframe_find_change(reader, array_index_nospec(first, table->nr_changes + 1UL),
				(end - first) % (2 * PAGED_PAGE_SIZE),
				(pc - table->first_page) % PAGED_PAGE_SIZE, &word, row))
		return SFRAME_TABLE_FAULT;
	word = (word & ((1U << PAGED_RULE_BITS) - 1)) >> 8 * (sizeof(word) - table->change_size);
	return word ? sframe_read_paged_rule(reader, word, row) : SFRAME_NO_ENTRY;
}

/* Find the @row for @pc, an offset from the table.  The results are those of sframe_lookup(). */
static __always_inline enum sframe_status sframe_search(const struct sframe_reader *reader, u64 pc,
							struct sframe_row *row)
{
	*row = (struct sframe_row){ .after = 1 };
	if (reader->table->version == PAGED_VERSION)
		return sframe_search_pages(reader, pc, row);
	if (reader->table->version == 3)
		return sframe_search_index(reader, 3, pc, row);
	return sframe_search_index(reader, 2, pc, row);
}

#endif /* _SFRAME_FIND_H */
