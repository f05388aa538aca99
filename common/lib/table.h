/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Lay out SFrame tables byte by byte, valid or not.  Shares nothing with the decoder. */
#ifndef TABLE_H
#define TABLE_H

#include <stddef.h>
#include <stdint.h>

enum { ABI_AARCH64_BE = 1, ABI_AARCH64_LE, ABI_AMD64, ABI_S390X };
enum { TABLE_SORTED = 1, TABLE_PC_RELATIVE = 4 };
enum { FUNCTION_REPEATS = 0x10, FUNCTION_SIGNAL = 0x80 };
enum { ROW_FP = 0, ROW_SP = 1, ROW_SIGNED = 0x80 };

/* Offsets of header fields. */
enum { AT_VERSION = 2, AT_TABLE_FLAGS, AT_ABI, AT_AUXILIARY_SIZE = 7, AT_NR_FUNCTIONS,
       AT_ROWS_SIZE = 16, AT_INDEX = 20, AT_ROWS = 24, HEADER_SIZE = 28 };

struct row_spec {
	uint32_t start;
	uint8_t flags;
	uint8_t width_code;
	uint8_t nr_words;
	int32_t words[6];
};

struct function_spec {
	int64_t start;		/* From the start of the table. */
	uint32_t size;
	uint8_t info;		/* The width code of row addresses, and FUNCTION_*. */
	uint8_t type;
	uint8_t repeat_size;
	uint8_t nr_rows;
	struct row_spec rows[4];
};

struct table_spec {
	uint8_t version;
	uint8_t flags;
	uint8_t abi;
	uint8_t auxiliary_size;
	uint32_t nr_functions;
	const struct function_spec *functions;
};

/* Return the size. */
size_t build_table(uint8_t *out, const struct table_spec *spec);

#endif
