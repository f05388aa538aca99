/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Read DWARF's encodings.  Past the end, every read gives 0 and sets OVERRUN. */
#ifndef CURSOR_H
#define CURSOR_H

#include "decode.h"

struct cursor {
	const struct sframe_abi *abi;
	const u8 *at, *end;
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
	return take_unsigned(cursor, 1);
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
	return take_leb128(cursor, false);
}

/* In two's complement, so that arithmetic on a hostile value cannot overflow. */
static inline u64 take_sleb128(struct cursor *cursor)
{
	return take_leb128(cursor, true);
}

#endif
