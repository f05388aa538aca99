/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rule cache: what look-ups gave, in a form that is quick to follow.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#ifndef _SFRAME_CACHE_H
#define _SFRAME_CACHE_H

#include "cached_rule.h"
#include "texts.h"

#define SFRAME_CACHE_SET_BITS	10
#define SFRAME_CACHE_WAYS	4

/* Addresses that differ only in their low bits are likely to be in one row. */
#define SFRAME_ROW_SLOT_BITS	10
#define SFRAME_ROW_LOW_BITS	7

/**
 * struct sframe_cache - one caller uses it at a time
 * @rules:      those of return addresses, which come again and again
 * @rows:       those of topmost frames, which seldom stop at one address twice
 * @next_way:   for each set of @rules, the oldest
 * @bare_rule:  stands for that of any address in bare text
 * @nr_missed:  for how many frames the current sprint has not found a rule here
 * @can_be_overruled: it has rules by address from a file's own table
 * @texts:      the code that the rules are for
 */
struct sframe_cache {
	struct sframe_cached_rule	rules[SFRAME_CACHE_WAYS << SFRAME_CACHE_SET_BITS];
	struct sframe_cached_row	rows[1 << SFRAME_ROW_SLOT_BITS];
	u8				next_way[1 << SFRAME_CACHE_SET_BITS];
	struct sframe_cached_rule	bare_rule;
	unsigned int			nr_missed;
	bool				can_be_overruled;
	struct sframe_texts		texts;
};

/*
 * The cache of the processor that the caller runs on, with a use of its texts begun.
 * To have it is to be an RCU reader.
 */
struct sframe_cache *sframe_get_cache(void);
void sframe_put_cache(void);

static __always_inline bool sframe_is_rule_for(const struct sframe_cached_rule *rule,
					       u64 generation, u64 offset)
{
	return likely(rule->offset == offset) && likely(rule->generation == generation);
}

static __always_inline unsigned int sframe_set_of(u64 generation, u64 offset)
{
	return (u32)(offset ^ generation) * GOLDEN_RATIO_32 >> (32 - SFRAME_CACHE_SET_BITS);
}

static __always_inline struct sframe_cached_rule *
sframe_find_rule(struct sframe_cache *cache, u64 generation, u64 offset)
{
	struct sframe_cached_rule *set =
		&cache->rules[sframe_set_of(generation, offset) * SFRAME_CACHE_WAYS];

#pragma GCC unroll 4
	for (unsigned int way = 0; way < SFRAME_CACHE_WAYS; way++)
		if (set[way].offset == offset && set[way].generation == generation)
			return &set[way];
	return NULL;
}

static __always_inline struct sframe_cached_rule *sframe_bare_rule(struct sframe_cache *cache)
{
	cache->bare_rule.kind = SFRAME_NO_RULE;
	return &cache->bare_rule;
}

/* Put in @rule, which is not there yet, and return where it is. */
static __always_inline struct sframe_cached_rule *
sframe_add_rule(struct sframe_cache *cache, const struct sframe_cached_rule *rule)
{
	unsigned int set = sframe_set_of(rule->generation, rule->offset);
	struct sframe_cached_rule *oldest =
		&cache->rules[set * SFRAME_CACHE_WAYS + cache->next_way[set]++ % SFRAME_CACHE_WAYS];

	*oldest = *rule;
	return oldest;
}

/* A hint counts words, so that following it takes one instruction less. */
static __always_inline struct sframe_cached_rule *
sframe_hinted_caller(struct sframe_cache *cache, const struct sframe_cached_rule *callee)
{
	return (struct sframe_cached_rule *)((u64 *)cache->rules + callee->caller);
}

static __always_inline void sframe_hint_at_caller(struct sframe_cache *cache,
						  struct sframe_cached_rule *callee,
						  const struct sframe_cached_rule *caller)
{
	static_assert(sizeof(cache->rules) <= sizeof(u64) << 16, "a hint has 16 bits");
	callee->caller = (const u64 *)caller - (const u64 *)cache->rules;
}

/* The only place where the row for this address can be. */
static __always_inline struct sframe_cached_row *sframe_row_slot(struct sframe_cache *cache,
								 u64 generation, u64 offset)
{
	u32 hash = (u32)((offset >> SFRAME_ROW_LOW_BITS) ^ generation) * GOLDEN_RATIO_32;

	return &cache->rows[hash >> (32 - SFRAME_ROW_SLOT_BITS)];
}

static __always_inline bool sframe_is_row_for(const struct sframe_cached_row *row, u64 generation,
					      u64 offset)
{
	return row->rule.generation == generation && offset - row->rule.offset < row->size;
}

#endif /* _SFRAME_CACHE_H */
