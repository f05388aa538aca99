/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The hashes that a lender and a walk have to agree on: a check's digest, and a name.
 */
#ifndef _SFRAME_DIGEST_H
#define _SFRAME_DIGEST_H

#include <linux/sframe_access.h>
#include <uapi/linux/stacktrace.h>

/* Two words of the block, and then two of the witness. */
#define SFRAME_CHECKED_WORDS	4

static __always_inline u64 sframe_mix(u64 sum, u64 word)
{
	return ((sum << 32 | sum >> 32) ^ word) * 0x9e3779b97f4a7c15ULL;
}

static __always_inline u32 sframe_digest(const u64 words[SFRAME_CHECKED_WORDS])
{
	u64 sum = 0;

#pragma GCC unroll 4
	for (unsigned int nr = 0; nr < SFRAME_CHECKED_WORDS; nr++)
		sum = sframe_mix(sum, words[nr]);
	return sum >> 32;
}

/* Are the bytes that the rule for @addr rests on as they were? */
static __always_inline bool sframe_passes(const struct sframe_window *window, u64 addr, s32 witness,
					  u32 digest)
{
	const u64 block = addr & -(u64)STACKTRACE_CODE_BLOCK;
	u64 words[SFRAME_CHECKED_WORDS] __uninitialized;

	return sframe_read_slot(window, block, &words[0]) &&
	       sframe_read_slot(window, block + sizeof(u64), &words[1]) &&
	       sframe_read_slot(window, block + witness, &words[2]) &&
	       sframe_read_slot(window, block + witness + sizeof(u64), &words[3]) &&
	       sframe_digest(words) == digest;
}

/* The name, at position 0, of the function whose marks have been mixed into @sum. */
static __always_inline u64 sframe_name_of(u64 sum)
{
	return STACKTRACE_FIRST_NAME | (sum >> 2 & -(1ULL << STACKTRACE_POSITION_BITS));
}

#endif /* _SFRAME_DIGEST_H */
