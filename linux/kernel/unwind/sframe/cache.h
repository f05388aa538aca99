/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rule cache: what look-ups gave, in a form that is quick to follow.
 */
#ifndef _SFRAME_CACHE_H
#define _SFRAME_CACHE_H

#include "step.h"

#define SFRAME_CACHE_SET_BITS	9
#define SFRAME_CACHE_WAYS	4
#define SFRAME_CACHE_RULES	(SFRAME_CACHE_WAYS << SFRAME_CACHE_SET_BITS)

/**
 * struct sframe_cached_rule - a rule of the common kind
 * @pc:         the address that was looked up
 * @generation: of the registrations that it holds for; 0 in an unused entry
 * @sp_offset:  from the base to the caller's stack pointer
 * @ra_offset:  from the base to the return address
 * @fp_offset:  from the base to the caller's frame pointer, if @saves_fp
 * @caller:     a hint: where in the cache the next frame's rule was last time
 * @from_fp:    the base is the frame pointer, and not the stack pointer
 * @saves_sp:   with that: the caller's stack pointer is the word at @sp_offset
 * @saves_fp:   the frame has saved its caller's frame pointer
 * @outermost:  there is no caller, and the rest means nothing
 */
struct sframe_cached_rule {
	u64	pc;
	u64	generation;
	s32	sp_offset;
	s32	ra_offset;
	s32	fp_offset;
	u16	caller;
	bool	from_fp : 1;
	bool	saves_sp : 1;
	bool	saves_fp : 1;
	bool	outermost : 1;
};

/* Each set has its newest rule first.  One caller uses a cache at a time. */
struct sframe_cache {
	struct sframe_cached_rule rules[SFRAME_CACHE_RULES];
};

bool sframe_condense_rule(struct sframe_cached_rule *condensed, enum sframe_status status,
			  const struct sframe_rule *rule);
void sframe_cache_add(struct sframe_cache *cache, const struct sframe_cached_rule *rule);
unsigned int sframe_cache_follow(struct sframe_cache *cache, u64 generation,
				 struct sframe_memory *stack, struct sframe_frame *frame,
				 unsigned long *entries, unsigned int room, bool *outermost);
unsigned int sframe_cache_follow_lent(struct sframe_cache *cache, u64 generation, u64 origin,
				      struct sframe_memory *stack, struct sframe_frame *frame,
				      unsigned long *entries, unsigned int room, bool *outermost);

/* The cache of the processor that the caller runs on. */
struct sframe_cache *sframe_get_cache(void);
void sframe_put_cache(void);

#endif /* _SFRAME_CACHE_H */
