/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How a walk asks a lender for what it has missed.  See misses.c.
 */
#ifndef _SFRAME_NOTES_H
#define _SFRAME_NOTES_H

#include "../format/digest.h"

#define SFRAME_NOTED_SET_BITS	12

/* Each word has the tags of the last two notes whose hashes have led to it. */
extern u64 sframe_noted[1 << SFRAME_NOTED_SET_BITS];

static __always_inline u64 *sframe_noted_set(u64 hash)
{
	return &sframe_noted[hash >> (64 - SFRAME_NOTED_SET_BITS)];
}

static __always_inline u32 sframe_noted_tag(u64 hash, u32 period)
{
	return (hash >> (32 - SFRAME_NOTED_SET_BITS)) + period;
}

/* Has the note with this @hash been made in this @period?  One may be forgotten. */
static __always_inline bool sframe_is_noted(u64 hash, u32 period)
{
	const u64 tags = READ_ONCE(*sframe_noted_set(hash));
	const u32 tag = sframe_noted_tag(hash, period);

	return (u32)tags == tag || tags >> 32 == tag;
}

static inline void sframe_mark_noted(u64 hash, u32 period)
{
	u64 *set = sframe_noted_set(hash);

	WRITE_ONCE(*set, READ_ONCE(*set) << 32 | sframe_noted_tag(hash, period));
}

/* These are for the current task, and safe in NMI.  The first is noted once in each round. */
void sframe_note_miss(u64 addr, u64 hint, u32 flags, struct sframe_memory *memory);
void sframe_note_name(u64 hash, u32 period, u64 function, struct sframe_memory *memory);

#endif /* _SFRAME_NOTES_H */
