// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The SFrame decoder, for versions 2 and 3 of the format, and for paged tables.
 *
 * A table is a header, an index of functions sorted by address, and for each
 * function a run of variable-length rows.  It belongs to user space and can
 * change between any two reads: each read is checked against the bounds that
 * sframe_open() saw, and no loop relies on the contents to end.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "decode.h"
#include "format.h"
#include "paged.h"

/* @start is an offset from the table, @rows from the table's rows. */
struct function {
	s64	start;
	u64	rows;
	u32	nr;
	u32	size;
	u32	nr_rows;
	u8	info;
	u8	type;
	u8	repeat_size;
};

/* A row's data words, which are consumed from left to right. */
struct row {
	u8		info;
	unsigned int	width;
	unsigned int	size;
	unsigned int	used;
	u8		words[ROW_MAX_WORDS * MAX_WIDTH];
};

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

/* Return the ABI that a header calls @id, or NULL. */
static const struct sframe_abi *find_abi(unsigned int id)
{
	if (id < SFRAME_ABI_AARCH64_BE || id > SFRAME_ABI_S390X)
		return NULL;
	return sframe_abi(array_index_nospec(id, SFRAME_ABI_S390X + 1));
}

static s32 sign_extend(u32 value, unsigned int width)
{
	unsigned int shift = 32 - 8 * width;

	return (s32)(value << shift) >> shift;
}

static unsigned int index_entry_size(const struct sframe_table *table)
{
	return table->version == 2 ? V2_INDEX_ENTRY_SIZE : V3_INDEX_ENTRY_SIZE;
}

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

	table->abi = find_abi(header[4]);
	if (!table->abi || table->abi->big_endian != big_endian)
		return SFRAME_BAD_ABI;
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
enum sframe_status sframe_open(struct sframe_table *table,
			       struct sframe_memory *memory,
			       u64 start, u64 size)
{
	u8 header[SFRAME_HEADER_SIZE];
	enum sframe_status status;
	u64 header_end;

	if (size < sizeof(header))
		return SFRAME_TRUNCATED;
	if (!sframe_read(memory, start, header, sizeof(header)))
		return SFRAME_TABLE_FAULT;

	status = check_identity(table, header);
	if (status != SFRAME_OK)
		return status;

	table->memory = memory;
	table->start = start;
	table->fixed_fp_offset = (s8)header[5];
	table->fixed_ra_offset = (s8)header[6];
	table->auxiliary_size = header[7];
	header_end = sizeof(header) + table->auxiliary_size;
	table->nr_functions = sframe_load(table->abi, header + 8, 4);
	table->rows_size = sframe_load(table->abi, header + 16, 4);
	table->index = header_end + sframe_load(table->abi, header + 20, 4);
	table->rows = header_end + sframe_load(table->abi, header + 24, 4);

	if (table->rows + table->rows_size > size)
		return SFRAME_TRUNCATED;
	if (table->version == PAGED_VERSION)
		return sframe_open_paged(table, header, size);
	if (table->index + (u64)table->nr_functions * index_entry_size(table) > size)
		return SFRAME_TRUNCATED;
	if (!(table->flags & FLAG_SORTED) && table->nr_functions > 1)
		return SFRAME_UNSORTED;
	return SFRAME_OK;
}

/* Return %SFRAME_BAD_ENTRY unless @table is an extended or a paged one; see format.h. */
enum sframe_status sframe_check_extension(const struct sframe_table *table)
{
	u8 header[EXTENSION_HEADER_SIZE];

	if (table->version == PAGED_VERSION)
		return SFRAME_OK;
	if (table->version != 3 || table->auxiliary_size != sizeof(header))
		return SFRAME_BAD_ENTRY;
	if (!sframe_read(table->memory, table->start + SFRAME_HEADER_SIZE, header, sizeof(header)))
		return SFRAME_TABLE_FAULT;
	return memcmp(header, EXTENSION_SIGNATURE, sizeof(header)) ? SFRAME_BAD_ENTRY : SFRAME_OK;
}

static enum sframe_status read_rows(const struct sframe_table *table, u64 offset,
				    void *buf, unsigned int len)
{
	if (offset + len > table->rows_size)
		return SFRAME_BAD_ENTRY;
	if (!sframe_read(table->memory, table->start + table->rows + offset, buf, len))
		return SFRAME_TABLE_FAULT;
	return SFRAME_OK;
}

/* The same for @len of at most a word, into a @buf with room for one, which is quicker. */
static __always_inline enum sframe_status read_short(const struct sframe_table *table, u64 offset,
						     u8 *buf, unsigned int len)
{
	if (offset + sizeof(u64) <= table->rows_size &&
	    sframe_read(table->memory, table->start + table->rows + offset, buf, sizeof(u64)))
		return SFRAME_OK;
	return read_rows(table, offset, buf, len);
}

static u64 index_offset(const struct sframe_table *table, u32 nr)
{
	return table->index + (u64)nr * index_entry_size(table);
}

/* @entry is the first word of the index entry at @offset. */
static __always_inline s64 function_start(const struct sframe_table *table, const u8 *entry,
					  u64 offset)
{
	u64 start = table->version == 2 ? (u64)(s32)sframe_load(table->abi, entry, 4) :
					  sframe_load(table->abi, entry, 8);

	return (s64)(table->flags & FLAG_PC_RELATIVE ? start + offset : start);
}

/* In version 3 this leaves some fields to read_v3_attributes(). */
static bool read_index(const struct sframe_table *table, u32 nr, struct function *func)
{
	const struct sframe_abi *abi = table->abi;
	u64 offset = index_offset(table, nr);
	u8 entry[V2_INDEX_ENTRY_SIZE];

	if (!sframe_read(table->memory, table->start + offset, entry,
			 index_entry_size(table)))
		return false;

	if (table->version == 2) {
		func->size = sframe_load(abi, entry + 4, 4);
		func->rows = sframe_load(abi, entry + 8, 4);
		func->nr_rows = sframe_load(abi, entry + 12, 4);
		func->info = entry[16] & ~FUNC_SIGNAL;
		func->type = FUNC_TYPE_DEFAULT;
		func->repeat_size = entry[17];
	} else {
		func->size = sframe_load(abi, entry + 8, 4);
		func->rows = sframe_load(abi, entry + 12, 4);
	}
	func->nr = nr;
	func->start = function_start(table, entry, offset);
	return true;
}

static enum sframe_status read_v3_attributes(const struct sframe_table *table,
					     struct function *func)
{
	u8 attributes[sizeof(u64)];
	enum sframe_status status;

	status = read_short(table, func->rows, attributes, V3_ATTRIBUTES_SIZE);
	if (status != SFRAME_OK)
		return status;

	func->rows += V3_ATTRIBUTES_SIZE;
	func->nr_rows = sframe_load(table->abi, attributes, 2);
	func->info = attributes[2];
	func->type = FUNC_TYPE(attributes[3]);
	func->repeat_size = attributes[4];
	return SFRAME_OK;
}

/* Get the code that entry @nr of the index describes, to go through a whole table. */
bool sframe_entry_bounds(const struct sframe_table *table, u32 nr, u64 *start, u32 *size)
{
	struct function func;

	if (nr >= table->nr_functions || !read_index(table, nr, &func))
		return false;
	*start = table->start + func.start;
	*size = func.size;
	return true;
}

/*
 * Count the functions that start at or before @pc.  This loop is a third of a
 * look-up, so @table is a copy, which the compiler knows that no read changes.
 */
static __always_inline bool count_functions(const struct sframe_table table, s64 pc, u32 *count)
{
	u32 low = 0, high = table.nr_functions;

	while (low < high) {
		u32 middle = low + (high - low) / 2;
		u64 offset = index_offset(&table, middle);
		u8 entry[sizeof(u64)];

		if (!sframe_read(table.memory, table.start + offset, entry, sizeof(entry)))
			return false;
		if (function_start(&table, entry, offset) <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	*count = low;
	return true;
}

/* Find the function that holds @pc, an offset from the table. */
static enum sframe_status find_function(const struct sframe_table *table, s64 pc,
					struct function *func)
{
	u32 nr, tries = SFRAME_MAX_ROWS;

	if (!count_functions(*table, pc, &nr))
		return SFRAME_TABLE_FAULT;

	/*
	 * A function of no instructions shares its address with the next one,
	 * and the linker may sort it behind that one.
	 */
	do {
		if (!nr || !tries--)
			return SFRAME_NO_ENTRY;
		if (!read_index(table, --nr, func))
			return SFRAME_TABLE_FAULT;
	} while (!func->size);

	if ((u64)pc - (u64)func->start >= func->size)
		return SFRAME_NO_ENTRY;
	return table->version == 2 ? SFRAME_OK : read_v3_attributes(table, func);
}

static bool function_is_valid(const struct function *func)
{
	return FUNC_WIDTH_CODE(func->info) <= MAX_WIDTH_CODE &&
	       (func->type <= FUNC_TYPE_FLEXIBLE || func->type == FUNC_TYPE_EXTENDED) &&
	       func->nr_rows <= SFRAME_MAX_ROWS &&
	       (func->repeat_size || !(func->info & FUNC_REPEATS));
}

static enum sframe_status rowless_status(const struct sframe_table *table,
					 const struct function *func)
{
	if (table->version == 2)
		return SFRAME_NO_ENTRY;
	if (func->info & FUNC_SIGNAL)
		return SFRAME_SIGNAL_TRAMPOLINE;
	return func->type == FUNC_TYPE_DEFAULT ? SFRAME_OUTERMOST : SFRAME_BAD_ENTRY;
}

static void limit_extent(struct sframe_rule *rule, u32 extent)
{
	if (extent < rule->extent)
		rule->extent = extent;
}

static bool set_row_info(struct row *row, u8 info)
{
	row->info = info;
	row->width = 1U << ROW_WIDTH_CODE(info);
	row->size = ROW_NR_WORDS(info) * row->width;
	return ROW_WIDTH_CODE(info) <= MAX_WIDTH_CODE;
}

static enum sframe_status read_words(const struct sframe_table *table, u64 offset, struct row *row)
{
	row->used = 0;
	if (row->size <= sizeof(u64))
		return read_short(table, offset, row->words, row->size);
	return read_rows(table, offset, row->words, row->size);
}

/* Find the last row that starts at or before @pc, an offset into @func. */
static enum sframe_status find_row(const struct sframe_table *table,
				   const struct function *func, u32 pc, struct row *row,
				   struct sframe_rule *rule)
{
	unsigned int pc_width = 1U << FUNC_WIDTH_CODE(func->info);
	u64 next = func->rows, words = 0;

	if (func->info & FUNC_REPEATS) {
		pc %= func->repeat_size;
		limit_extent(rule, func->repeat_size - pc);
	}

	for (u32 nr = 0; nr < func->nr_rows; nr++) {
		enum sframe_status status;
		u8 head[sizeof(u64)];
		u32 start;

		status = read_short(table, next, head, pc_width + 1);
		if (status != SFRAME_OK)
			return status;
		start = sframe_load(table->abi, head, pc_width);
		if (start > pc) {
			limit_extent(rule, start - pc);
			break;
		}

		if (!set_row_info(row, head[pc_width]))
			return SFRAME_BAD_ENTRY;
		words = next + pc_width + 1;
		next = words + row->size;
	}
	return words ? read_words(table, words, row) : SFRAME_NO_ENTRY;
}

static bool has_word(const struct row *row)
{
	return row->used < row->size;
}

/* The words that a row leaves out read as 0, which always means "no rule". */
static u32 take_word(const struct sframe_table *table, struct row *row)
{
	if (!has_word(row))
		return 0;
	row->used += row->width;
	return sframe_load(table->abi, row->words + row->used - row->width, row->width);
}

static s32 take_offset(const struct sframe_table *table, struct row *row)
{
	return sign_extend(take_word(table, row), row->width);
}

/* A register that the header puts at a @fixed offset has no word in the row. */
static struct sframe_location take_default(const struct sframe_table *table,
					   struct row *row, s8 fixed)
{
	s32 offset = fixed ? fixed : take_offset(table, row);

	/* Version 2 has no flexible rows; s390x names a register this way. */
	if (table->version == 2 && table->abi == sframe_abi(SFRAME_ABI_S390X) && offset & 1)
		return (struct sframe_location){ .base = SFRAME_FROM_REG, .reg = offset >> 1 };
	return sframe_saved_at(offset);
}

static bool take_flexible(const struct sframe_table *table, struct row *row,
			  s8 fixed, struct sframe_location *location)
{
	u32 control = take_word(table, row);

	if (!control) {
		*location = sframe_saved_at(fixed);
		return true;
	}
	if (!has_word(row))
		return false;

	location->base = control & CONTROL_FROM_REG ? SFRAME_FROM_REG : SFRAME_FROM_CFA;
	location->reg = control >> CONTROL_REG_SHIFT;
	location->deref = control & CONTROL_DEREF;
	location->offset = take_offset(table, row);
	return true;
}

static void decode_default(const struct sframe_table *table, struct row *row,
			   struct sframe_rule *rule)
{
	rule->cfa = (struct sframe_location){
		.base = SFRAME_FROM_REG,
		.reg = row->info & ROW_CFA_FROM_SP ? table->abi->sp_reg : table->abi->fp_reg,
		.offset = take_offset(table, row),
	};
	rule->ra = take_default(table, row, table->fixed_ra_offset);
	rule->fp = take_default(table, row, table->fixed_fp_offset);
}

static bool decode_flexible(const struct sframe_table *table, struct row *row,
			    struct sframe_rule *rule)
{
	return take_flexible(table, row, 0, &rule->cfa) &&
	       rule->cfa.base == SFRAME_FROM_REG &&
	       take_flexible(table, row, table->fixed_ra_offset, &rule->ra) &&
	       take_flexible(table, row, table->fixed_fp_offset, &rule->fp);
}

static enum sframe_status decode_extended(const struct sframe_table *table, struct row *row,
					  struct sframe_rule *rule)
{
	u32 index;

	rule->cfa_addend = take_offset(table, row);
	index = take_word(table, row);
	rule->cfa_index = index;
	rule->cfa_index_scale = index >> INDEX_SCALE_SHIFT;
	if (!decode_flexible(table, row, rule) || (!rule->cfa.deref && (rule->cfa_addend || index)))
		return SFRAME_BAD_ENTRY;
	return sframe_check_extension(table);
}

static enum sframe_status decode_row(const struct sframe_table *table,
				     const struct function *func, struct row *row,
				     struct sframe_rule *rule)
{
	enum sframe_status status = SFRAME_OK;
	s64 cfa_offset;

	if (!has_word(row))
		return SFRAME_OUTERMOST;

	rule->cfa_addend = 0;
	rule->cfa_index = 0;
	rule->cfa_index_scale = 0;
	if (func->type == FUNC_TYPE_DEFAULT)
		decode_default(table, row, rule);
	else if (func->type == FUNC_TYPE_EXTENDED)
		status = decode_extended(table, row, rule);
	else if (!decode_flexible(table, row, rule))
		status = SFRAME_BAD_ENTRY;
	if (status != SFRAME_OK)
		return status;

	cfa_offset = (s64)rule->cfa.offset * table->abi->cfa_scale + table->abi->sp_bias;
	if (cfa_offset != (s32)cfa_offset)
		return SFRAME_BAD_ENTRY;

	rule->cfa.offset = (s32)cfa_offset;
	rule->ra_signed = row->info & ROW_RA_SIGNED;
	rule->signal = func->info & FUNC_SIGNAL;
	return SFRAME_OK;
}

/* For a paged table: fill in @func and @row, but for its words, which are at @func->rows. */
static enum sframe_status find_paged_rule(const struct sframe_table *table, u64 pc,
					  struct function *func, struct row *row, u32 *extent)
{
	enum sframe_status status;
	u8 bytes[sizeof(u64)];
	u32 nr;

	status = sframe_find_step(table, pc - table->start, &nr, extent) ?:
		 read_short(table, (u64)nr * PAGED_NUMBER_SIZE, bytes, PAGED_NUMBER_SIZE);
	if (status != SFRAME_OK)
		return status;
	func->rows = sframe_load(table->abi, bytes, PAGED_NUMBER_SIZE);
	status = read_short(table, func->rows, bytes, 2);
	if (status != SFRAME_OK)
		return status;

	func->rows += 2;
	func->nr_rows = !(bytes[0] & PAGED_NO_ROW);
	func->info = bytes[0] & PAGED_SIGNAL ? FUNC_SIGNAL : 0;
	func->type = FUNC_TYPE(bytes[0]);
	if (!function_is_valid(func) || !set_row_info(row, bytes[1]))
		return SFRAME_BAD_ENTRY;
	return SFRAME_OK;
}

static enum sframe_status look_up_paged(const struct sframe_table *table, u64 pc,
					struct sframe_rule *rule)
{
	struct function func = { 0 };
	enum sframe_status status;
	struct row row;

	status = find_paged_rule(table, pc, &func, &row, &rule->extent);
	if (status != SFRAME_OK)
		return status;
	if (!func.nr_rows)
		return rowless_status(table, &func);
	return read_words(table, func.rows, &row) ?: decode_row(table, &func, &row, rule);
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
	u64 offset = pc - table->start;
	struct function func = { 0 };
	enum sframe_status status;
	struct row row;

	rule->extent = 1;
	if (table->version == PAGED_VERSION)
		return look_up_paged(table, pc, rule);
	status = find_function(table, (s64)offset, &func);
	if (status != SFRAME_OK)
		return status;

	offset -= func.start;
	rule->extent = func.size - offset;
	if (!function_is_valid(&func))
		return SFRAME_BAD_ENTRY;
	if (!func.nr_rows)
		return rowless_status(table, &func);

	status = find_row(table, &func, offset, &row, rule);
	if (status != SFRAME_OK)
		return status;
	return decode_row(table, &func, &row, rule);
}

/* @save is a register, and two bytes for its place. */
static void note_save(const struct sframe_table *table, const u8 *save, struct sframe_saves *saves)
{
	u32 reg = save[0];

	if (reg < SFRAME_MAX_REGS)
		saves->at[array_index_nospec(reg, SFRAME_MAX_REGS)] =
			(s16)sframe_load(table->abi, save + 1, 2);
}

static bool look_up_paged_saves(const struct sframe_table *table, u64 pc,
				struct sframe_saves *saves)
{
	u8 count, list[SFRAME_MAX_REGS * PAGED_SAVE_SIZE];
	struct function func = { 0 };
	struct row row;
	u32 extent;

	if (find_paged_rule(table, pc, &func, &row, &extent) != SFRAME_OK ||
	    read_rows(table, func.rows + row.size, &count, 1) != SFRAME_OK ||
	    count > SFRAME_MAX_REGS ||
	    read_rows(table, func.rows + row.size + 1, list, count * PAGED_SAVE_SIZE) != SFRAME_OK)
		return false;
	while (count--)
		note_save(table, list + count * PAGED_SAVE_SIZE, saves);
	return true;
}

static bool read_saves(const struct sframe_table *table, u64 offset, void *buf, unsigned int len)
{
	return SAVE_LISTS + offset + len <= table->index &&
	       sframe_read(table->memory, table->start + SAVE_LISTS + offset, buf, len);
}

/* Fill in @saves for @pc, as for sframe_lookup().  Only an extended or paged table has them. */
bool sframe_lookup_saves(const struct sframe_table *table, u64 pc, struct sframe_saves *saves)
{
	u8 change[SAVE_CHANGE_SIZE];
	struct function func;
	u64 offset, from;

	*saves = (struct sframe_saves){ 0 };
	if (table->version == PAGED_VERSION)
		return look_up_paged_saves(table, pc, saves);
	if (sframe_check_extension(table) != SFRAME_OK ||
	    find_function(table, (s64)(pc - table->start), &func) != SFRAME_OK ||
	    !read_saves(table, (u64)func.nr * SAVE_INDEX_ENTRY_SIZE, change, SAVE_INDEX_ENTRY_SIZE))
		return false;

	from = table->start + func.start;
	offset = sframe_load(table->abi, change, SAVE_INDEX_ENTRY_SIZE);
	for (u32 nr = 0; nr < SFRAME_MAX_ROWS; nr++, offset += sizeof(change)) {
		if (!read_saves(table, offset, change, sizeof(change)))
			return false;
		from += sframe_load(table->abi, change, 2);
		if (change[2] == SAVE_END || from > pc)
			return true;
		note_save(table, change + 2, saves);
	}
	return false;
}
