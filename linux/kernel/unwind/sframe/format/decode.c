// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The SFrame decoder, for versions 2 and 3 of the format, and for paged tables.
 *
 * A table is a header, an index of functions sorted by address, and for each function
 * a run of variable-length rows.  find.h finds a row, and row.h makes a rule of it.
 */
#include "row.h"

const struct sframe_abi sframe_abis[] = {
	[SFRAME_ABI_AARCH64_BE] = {
		.sp_reg = 31, .fp_reg = 29, .ra_reg = 30,
		.cfa_scale = 1, .big_endian = true,
	},
	[SFRAME_ABI_AARCH64_LE] = {
		.sp_reg = 31, .fp_reg = 29, .ra_reg = 30,
		.cfa_scale = 1,
	},
	[SFRAME_ABI_AMD64] = {
		.sp_reg = 7, .fp_reg = 6, .ra_reg = SFRAME_NO_REG,
		.cfa_scale = 1,
	},
	[SFRAME_ABI_S390X] = {
		.sp_reg = 15, .fp_reg = 11, .ra_reg = 14,
		.sp_bias = 160, .cfa_scale = 8, .big_endian = true,
	},
};

static enum sframe_status check_identity(struct sframe_table *table, const u8 *header)
{
	bool big_endian = (header[0] << 8 | header[1]) == MAGIC;

	if (!big_endian && (header[1] << 8 | header[0]) != MAGIC)
		return SFRAME_BAD_MAGIC;

	table->version = header[2];
	if (table->version != 2 && table->version != 3 && table->version != PAGED_VERSION)
		return SFRAME_BAD_VERSION;

	table->flags = header[3];
	if (table->flags & ~KNOWN_FLAGS)
		return SFRAME_BAD_FLAGS;

	if (header[4] < SFRAME_ABI_AARCH64_BE || header[4] > SFRAME_ABI_S390X)
		return SFRAME_BAD_ABI;
	table->abi = sframe_abi(array_index_nospec(header[4], SFRAME_ABI_S390X + 1));
	return table->abi->big_endian == big_endian ? SFRAME_OK : SFRAME_BAD_ABI;
}

/* A paged table's header has counted its pages and its changes. */
static enum sframe_status open_paged(struct sframe_table *table, const u8 *header, u64 size)
{
	u8 buffer[SFRAME_MAX_FETCH] __uninitialized;
	const struct sframe_reader reader = sframe_reader_of(table, buffer);
	const u8 *auxiliary;
	u32 change_size;

	table->nr_pages = table->nr_functions;
	table->nr_functions = 0;
	table->nr_changes = sframe_load(table->abi, header + 12, 4);
	table->changes = table->index + ((u64)table->nr_pages + 1) * PAGED_NUMBER_SIZE;
	if (table->auxiliary_size != PAGED_HEADER_SIZE)
		return SFRAME_BAD_VERSION;
	if (table->changes > size)
		return SFRAME_TRUNCATED;
	if (!sframe_fetch(&reader, SFRAME_HEADER_SIZE, PAGED_HEADER_SIZE, &auxiliary))
		return SFRAME_TABLE_FAULT;

	change_size = sframe_load(table->abi, auxiliary + EXTENSION_HEADER_SIZE, 4);
	if (memcmp(auxiliary, EXTENSION_SIGNATURE, EXTENSION_HEADER_SIZE) ||
	    (change_size != 3 && change_size != 4))
		return SFRAME_BAD_VERSION;
	table->change_size = change_size;
	table->first_page = sframe_load(table->abi, auxiliary + 8, 8);
	if (table->changes + (u64)table->nr_changes * change_size > size)
		return SFRAME_TRUNCATED;
	return SFRAME_OK;
}

/* The caller has said in @table where that is. */
static enum sframe_status check_header(struct sframe_table *table, u64 size)
{
	u8 buffer[SFRAME_MAX_FETCH] __uninitialized;
	const struct sframe_reader reader = sframe_reader_of(table, buffer);
	enum sframe_status status;
	const u8 *header;
	u64 header_end;

	if (size < SFRAME_HEADER_SIZE)
		return SFRAME_TRUNCATED;
	if (!sframe_fetch(&reader, 0, SFRAME_HEADER_SIZE, &header))
		return SFRAME_TABLE_FAULT;

	status = check_identity(table, header);
	if (status != SFRAME_OK)
		return status;

	table->fixed_fp_offset = (s8)header[5];
	table->fixed_ra_offset = (s8)header[6];
	table->auxiliary_size = header[7];
	header_end = SFRAME_HEADER_SIZE + table->auxiliary_size;
	table->nr_functions = sframe_load(table->abi, header + 8, 4);
	table->rows_size = sframe_load(table->abi, header + 16, 4);
	table->index = header_end + sframe_load(table->abi, header + 20, 4);
	table->rows = header_end + sframe_load(table->abi, header + 24, 4);

	if (table->rows + table->rows_size > size)
		return SFRAME_TRUNCATED;
	if (table->version == PAGED_VERSION)
		return open_paged(table, header, size);
	if (table->index + (u64)table->nr_functions * sframe_entry_size(table->version) > size)
		return SFRAME_TRUNCATED;
	if (!(table->flags & FLAG_SORTED) && table->nr_functions > 1)
		return SFRAME_UNSORTED;
	return SFRAME_OK;
}

/**
 * sframe_open - read and check a table's header
 * @table:  filled in for sframe_lookup()
 * @memory: where to read
 * @start:  the table's address
 * @size:   the room that it has there; linkers often leave more than it needs
 *
 * Any ABI is accepted: the caller compares @table->abi with the one it wants.
 *
 * Return: %SFRAME_OK, %SFRAME_TABLE_FAULT or what is wrong with the header.
 */
enum sframe_status sframe_open(struct sframe_table *table, struct sframe_memory *memory,
			       u64 start, u64 size)
{
	*table = (struct sframe_table){ .memory = memory, .start = start };
	return check_header(table, size);
}

/* The same for @bytes that never change.  They count as being at address 0. */
enum sframe_status sframe_open_bytes(struct sframe_table *table, const u8 *bytes, u64 size)
{
	*table = (struct sframe_table){ .bytes = bytes };
	return check_header(table, size);
}

/**
 * sframe_lookup - find the rule for an address
 * @table: from sframe_open()
 * @pc:    the address, less the table's bias
 * @rule:  filled in on %SFRAME_OK; its extent, whatever the result
 *
 * Return: %SFRAME_OK, or why there is no rule: %SFRAME_NO_ENTRY,
 * %SFRAME_BAD_ENTRY, %SFRAME_TABLE_FAULT, %SFRAME_OUTERMOST, or
 * %SFRAME_SIGNAL_TRAMPOLINE if only the signal frame says where the caller is.
 */
enum sframe_status sframe_lookup(const struct sframe_table *table, u64 pc,
				 struct sframe_rule *rule)
{
	u8 buffer[SFRAME_MAX_FETCH] __uninitialized;
	const struct sframe_reader reader = sframe_reader_of(table, buffer);
	enum sframe_status status;
	struct sframe_row row;

	status = sframe_search(&reader, pc - table->start, &row);
	rule->extent = row.after;
	return status ?: sframe_decode_row(&reader, &row, row.type, rule);
}

/* Fill in @saves for @pc, as for sframe_lookup().  Only a paged table has them. */
bool sframe_lookup_saves(const struct sframe_table *table, u64 pc, struct sframe_saves *saves)
{
	u8 buffer[SFRAME_MAX_FETCH] __uninitialized;
	const struct sframe_reader reader = sframe_reader_of(table, buffer);
	struct sframe_row row = {};
	enum sframe_status status;
	unsigned int count;
	const u8 *list;

	*saves = (struct sframe_saves){};
	if (table->version != PAGED_VERSION)
		return false;
	status = sframe_search_pages(&reader, pc - table->start, &row);
	row.words += sframe_row_size(row.info);
	if (!sframe_is_answer(status) || sframe_fetch_rows(&reader, row.words, 1, &list))
		return false;
	count = *list;
	if (count > SFRAME_MAX_REGS ||
	    sframe_fetch_rows(&reader, row.words + 1, count * PAGED_SAVE_SIZE, &list))
		return false;

	/* Each is a register, and two bytes for its place. */
	while (count--) {
		const u8 *save = list + count * PAGED_SAVE_SIZE;
		u32 reg = *save;

		if (reg < SFRAME_MAX_REGS)
			saves->at[array_index_nospec(reg, SFRAME_MAX_REGS)] =
				(s16)sframe_load(table->abi, save + 1, 2);
	}
	return true;
}
