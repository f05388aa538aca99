/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Read DWARF's encodings.  Past the end, every read gives 0 and sets OVERRUN. */
#ifndef TABLE_CURSOR_H
#define TABLE_CURSOR_H

#include <dwarf.h>

#include "decode.h"

struct cursor {
	const struct sframe_abi *abi;
	const u8 *at, *end;
	u64 addr;		/* Where AT is loaded. */
	bool overrun;
};

static inline bool cursor_at_end(const struct cursor *cursor)
{
	return cursor->at == cursor->end;
}

/* Step over SIZE bytes, and return a cursor on them. */
static inline struct cursor take_block(struct cursor *cursor, u64 size)
{
	struct cursor block = *cursor;

	if (size > (u64)(cursor->end - cursor->at)) {
		cursor->overrun = true;
		block.at = cursor->at = cursor->end;
	} else {
		block.end = cursor->at += size;
		cursor->addr += size;
	}
	return block;
}

static inline u64 take_unsigned(struct cursor *cursor, unsigned int size)
{
	struct cursor block = take_block(cursor, size);

	return cursor_at_end(&block) ? 0 : sframe_load(cursor->abi, block.at, size);
}

static inline u8 take_byte(struct cursor *cursor)
{
	if (cursor_at_end(cursor)) {
		cursor->overrun = true;
		return 0;
	}
	cursor->addr++;
	return *cursor->at++;
}

static inline u64 take_leb128(struct cursor *cursor, bool is_signed)
{
	unsigned int shift = 0;
	u64 value = 0;
	u8 byte;

	do {
		byte = take_byte(cursor);
		if (shift < 64) {
			value |= (u64)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);

	return is_signed && shift < 64 && byte & 0x40 ? value | ~0ULL << shift : value;
}

static inline u64 take_uleb128(struct cursor *cursor)
{
	return !cursor_at_end(cursor) && *cursor->at < 0x80 ? take_byte(cursor) : take_leb128(cursor, false);
}

/* In two's complement, so that arithmetic on a hostile value cannot overflow. */
static inline u64 take_sleb128(struct cursor *cursor)
{
	return take_leb128(cursor, true);
}

/* An ENCODING that is not known also sets OVERRUN. */
static inline u64 take_value(struct cursor *cursor, u8 encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		return take_uleb128(cursor);
	case DW_EH_PE_sleb128:
		return take_sleb128(cursor);
	case DW_EH_PE_udata2:
		return take_unsigned(cursor, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)take_unsigned(cursor, 2);
	case DW_EH_PE_udata4:
		return take_unsigned(cursor, 4);
	case DW_EH_PE_sdata4:
		return (s32)take_unsigned(cursor, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return take_unsigned(cursor, 8);
	default:
		cursor->overrun = true;
		return 0;
	}
}

static inline u64 take_address(struct cursor *cursor, u8 encoding)
{
	u64 here = cursor->addr, value = take_value(cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return here + value;
	cursor->overrun |= (encoding & 0xf0) != DW_EH_PE_absptr;
	return value;
}

#endif
