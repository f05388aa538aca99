// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdbool.h>

#include "table.h"

struct cursor {
	uint8_t *at;
	bool big_endian;
};

static void put(struct cursor *cursor, uint64_t value, unsigned int size)
{
	for (unsigned int i = 0; i < size; i++)
		cursor->at[cursor->big_endian ? size - 1 - i : i] = i < 8 ? value >> 8 * i : 0;
	cursor->at += size;
}

static void put_rows(struct cursor *rows, const struct function_spec *function)
{
	for (int i = 0; i < function->nr_rows; i++) {
		const struct row_spec *row = &function->rows[i];

		put(rows, row->start, 1 << (function->info & 3));
		put(rows, row->flags | row->nr_words << 1 | row->width_code << 5, 1);
		for (int word = 0; word < row->nr_words; word++)
			put(rows, row->words[word], 1 << row->width_code);
	}
}

size_t build_table(uint8_t *out, const struct table_spec *spec)
{
	bool big_endian = spec->abi == ABI_AARCH64_BE || spec->abi == ABI_S390X;
	size_t index_size = (size_t)spec->nr_functions * (spec->version == 2 ? 20 : 16);
	struct cursor header = { out, big_endian };
	struct cursor index = { out + HEADER_SIZE + spec->auxiliary_size, big_endian };
	struct cursor rows = { index.at + index_size, big_endian };
	const uint8_t *first_row = rows.at;
	uint32_t nr_rows = 0;

	for (uint32_t i = 0; i < spec->nr_functions; i++) {
		const struct function_spec *function = &spec->functions[i];
		int64_t origin = spec->flags & TABLE_PC_RELATIVE ? index.at - out : 0;

		put(&index, function->start - origin, spec->version == 2 ? 4 : 8);
		put(&index, function->size, 4);
		put(&index, rows.at - first_row, 4);
		if (spec->version == 2) {
			put(&index, function->nr_rows, 4);
			put(&index, function->info, 1);
			put(&index, function->repeat_size, 1);
			put(&index, 0, 2);
		} else {
			put(&rows, function->nr_rows, 2);
			put(&rows, function->info, 1);
			put(&rows, function->type, 1);
			put(&rows, function->repeat_size, 1);
		}
		put_rows(&rows, function);
		nr_rows += function->nr_rows;
	}

	put(&header, 0xdee2, 2);
	put(&header, spec->version, 1);
	put(&header, spec->flags, 1);
	put(&header, spec->abi, 1);
	put(&header, 0, 1);
	put(&header, spec->abi == ABI_AMD64 ? -8 : 0, 1);
	put(&header, spec->auxiliary_size, 1);
	put(&header, spec->nr_functions, 4);
	put(&header, nr_rows, 4);
	put(&header, rows.at - first_row, 4);
	put(&header, 0, 4);
	put(&header, index_size, 4);
	put(&header, 0, spec->auxiliary_size);
	return rows.at - out;
}
