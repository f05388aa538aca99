/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Search code for bytes, of which some can be anything. */
#ifndef ARCH_PATTERN_H
#define ARCH_PATTERN_H

#include "arch/arch.h"

#define ANY (-1)
#define ANY4 ANY, ANY, ANY, ANY

static inline bool matches_at(const struct code *code, u64 at, const short *pattern, size_t length)
{
	if (at + length > code->size)
		return false;
	for (size_t i = 0; i < length; i++)
		if (pattern[i] != ANY && pattern[i] != code->bytes[at + i])
			return false;
	return true;
}

/* Return the end of the first match that begins from FROM to TO, or 0. */
static inline u64 search_code(const struct code *code, u64 from, u64 to, const short *pattern, size_t length)
{
	for (u64 at = from; at <= to; at++)
		if (matches_at(code, at, pattern, length))
			return at + length;
	return 0;
}

#define SEARCH(code, from, to, ...) \
	search_code(code, from, to, (const short[]){ __VA_ARGS__ }, ARRAY_SIZE(((const short[]){ __VA_ARGS__ })))

#endif
