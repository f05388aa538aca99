/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The digest in a &struct stacktrace_check.
 */
#ifndef _SFRAME_DIGEST_H
#define _SFRAME_DIGEST_H

#include <linux/sframe_access.h>

/* Two words of the block, and then two of the witness. */
#define SFRAME_CHECKED_WORDS	4

static __always_inline u32 sframe_digest(const u64 words[SFRAME_CHECKED_WORDS])
{
	u64 sum = 0;

	for (unsigned int nr = 0; nr < SFRAME_CHECKED_WORDS; nr++)
		sum = ((sum << 32 | sum >> 32) ^ words[nr]) * 0x9e3779b97f4a7c15ULL;
	return sum >> 32;
}

#endif /* _SFRAME_DIGEST_H */
