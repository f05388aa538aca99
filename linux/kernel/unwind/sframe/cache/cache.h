/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The rule cache: the regions that a CPU has lately walked through, and their rules in a
 * form that is quick to follow.  A rule is cached by its place in a copy, so all processes
 * that have the copy share it.
 */
#ifndef _SFRAME_CACHE_H
#define _SFRAME_CACHE_H

#include "../arch.h"
#include "../tables/region.h"

#define SFRAME_CACHE_SET_BITS	10
#define SFRAME_WAYS		4

/* Addresses that differ only in their low bits are likely to be in one row. */
#define SFRAME_ROW_SLOT_BITS	10
#define SFRAME_ROW_LOW_BITS	7

#define SFRAME_CACHED_PROCESSES	16
#define SFRAME_CACHED_REGIONS	16

/* No copy has these ids: the region is bare, or its first table has no copy. */
#define SFRAME_BARE		(~0ULL)
#define SFRAME_NOT_COPIED	(~1ULL)

/* Nor those from here on.  A watched region gets one of its own whenever it is cached. */
#define SFRAME_FIRST_WATCHED	0x8000000000000000ULL

/**
 * enum sframe_rule_kind - how to get to the caller
 * @SFRAME_BY_SP:     the base is the stack pointer, and the caller's is aligned and higher
 * @SFRAME_BY_FP:     the base is the frame pointer
 * @SFRAME_BY_SLOTS:  likewise, but the caller's stack pointer is the word at its offset
 * @SFRAME_BY_LINK:   the base is the stack pointer, and the return address in its register
 * @SFRAME_NO_CALLER: the frame is the outermost
 * @SFRAME_NO_RULE:   the table, if there is one, has no entry
 * @SFRAME_UNUSUAL:   only the full step can tell
 * @SFRAME_CHECKED:   added to one of the first three, if the rule is a page's and has a check
 */
enum sframe_rule_kind {
	SFRAME_BY_SP,
	SFRAME_BY_FP,
	SFRAME_BY_SLOTS,
	SFRAME_BY_LINK,
	SFRAME_NO_CALLER,
	SFRAME_NO_RULE,
	SFRAME_UNUSUAL,
	SFRAME_CHECKED,
};

/**
 * struct sframe_cached_rule - a rule in the cache
 * @offset:    of the address that was looked up, from its table
 * @id:        that of the table's copy; 0 in an unused entry
 * @sp_offset: from the base to the caller's stack pointer
 * @ra_offset: from the base to the return address
 * @fp_offset: from the base to the caller's frame pointer, if @saves_fp
 * @caller:    a hint: where in the cache the next frame's rule was last time
 * @kind:      an &enum sframe_rule_kind
 * @saves_fp:  the frame has saved its caller's frame pointer
 */
struct sframe_cached_rule {
	u64	offset;
	u64	id;
	s32	sp_offset;
	s32	ra_offset;
	s32	fp_offset;
	u16	caller;
	u8	kind;
	bool	saves_fp;
};

/* As in &struct stacktrace_check. */
struct sframe_cached_check {
	s32	witness;
	u32	digest;
};

/* A rule that is for @size bytes from its offset on. */
struct sframe_cached_row {
	struct sframe_cached_rule	rule;
	u64				size;
};

/**
 * struct sframe_cached_region - what the cache needs of a &struct sframe_region
 * @start:        its first address
 * @last:         the offset of its last one
 * @origin:       that of its first table
 * @id:           that of the table's copy, or one that no copy has
 * @copy:         that copy, or NULL
 * @loan:         as in the region
 * @generation:   if it @is_watched, that of the pages
 * @is_watched:   as in the region, if this is all that there is to it
 * @is_generated: as in the region
 * @is_bare:      it has no table, but for those of its pages
 * @is_final:     where the copy has no entry, there is no other table to ask
 */
struct sframe_cached_region {
	u64				start;
	u64				last;
	u64				origin;
	u64				id;
	const struct sframe_copy	*copy;
	struct sframe_file		*loan;
	unsigned int			generation;
	bool				is_watched;
	bool				is_generated;
	bool				is_bare;
	bool				is_final;
};

/* The regions before @end were found after @stamp was taken.  @oldest goes next. */
struct sframe_cached_process {
	struct sframe_stamp		stamp;
	struct sframe_cached_region	*end;
	unsigned int			oldest;
	struct sframe_cached_region	regions[SFRAME_CACHED_REGIONS];
};

/**
 * struct sframe_cache - one walk uses it at a time
 * @rules:     those of return addresses, which come again and again
 * @checks:    for each of those that needs one
 * @rows:      those of topmost frames, which seldom stop at one address twice
 * @next_way:  for each set of @rules, the oldest
 * @no_rule:   stands for that of any address in bare code
 * @last_id:   the last that a watched region has got, less %SFRAME_FIRST_WATCHED
 * @process:   that of the current walk
 * @processes: by their numbers
 */
struct sframe_cache {
	struct sframe_cached_rule	rules[SFRAME_WAYS << SFRAME_CACHE_SET_BITS];
	struct sframe_cached_check	checks[SFRAME_WAYS << SFRAME_CACHE_SET_BITS];
	struct sframe_cached_row	rows[1 << SFRAME_ROW_SLOT_BITS];
	u8				next_way[1 << SFRAME_CACHE_SET_BITS];
	struct sframe_cached_rule	no_rule;
	u64				last_id;
	struct sframe_cached_process	*process;
	struct sframe_cached_process	processes[SFRAME_CACHED_PROCESSES];
};

/* percpu.c.  To have the cache is to be an RCU reader. */
struct sframe_cache *sframe_get_cache(void);
void sframe_put_cache(void);
int sframe_init_caches(void);
void sframe_free_caches(void);

/* miss.c.  These return NULL if @pc is no code, or if the budget has gone. */
const struct sframe_cached_region *sframe_cache_region(struct sframe_cache *cache, u64 pc,
						       struct sframe_memory *memory);
struct sframe_cached_rule *sframe_cache_rule(struct sframe_cache *cache,
					     const struct sframe_cached_region *region, u64 pc,
					     bool is_topmost, struct sframe_memory *memory);

/* Cache @rule once more, for the return to @pc in a watched @region.  @check can be NULL. */
struct sframe_cached_rule *sframe_cache_watched(struct sframe_cache *cache,
						const struct sframe_cached_region *region, u64 pc,
						struct sframe_cached_rule rule,
						const struct stacktrace_check *check);

static inline void sframe_forget_regions(struct sframe_cached_process *process)
{
	sframe_take_stamp(&process->stamp);
	process->end = process->regions;
}

static __always_inline const struct sframe_cached_region *
sframe_recall_region(const struct sframe_cache *cache, u64 pc)
{
	const struct sframe_cached_region *region;

	for (region = cache->process->regions; region < cache->process->end; region++)
		if (pc - region->start <= region->last)
			return region;
	return NULL;
}

static __always_inline unsigned int sframe_set_of(u64 id, u64 offset)
{
	return (u32)(offset ^ id) * GOLDEN_RATIO_32 >> (32 - SFRAME_CACHE_SET_BITS);
}

/* The only place where the row for this address can be. */
static __always_inline struct sframe_cached_row *sframe_row_slot(struct sframe_cache *cache, u64 id,
								 u64 offset)
{
	u32 hash = (u32)((offset >> SFRAME_ROW_LOW_BITS) ^ id) * GOLDEN_RATIO_32;

	return &cache->rows[hash >> (32 - SFRAME_ROW_SLOT_BITS)];
}

/* Return the rule for @offset from the table whose copy has @id, or NULL. */
static __always_inline struct sframe_cached_rule *
sframe_recall_rule(struct sframe_cache *cache, u64 id, u64 offset, bool is_topmost)
{
	struct sframe_cached_rule *set = cache->rules + sframe_set_of(id, offset) * SFRAME_WAYS;
	struct sframe_cached_row *row = sframe_row_slot(cache, id, offset);
	struct sframe_cached_rule *rule = &row->rule;

	if (id == SFRAME_BARE) {
		cache->no_rule.kind = SFRAME_NO_RULE;
		return &cache->no_rule;
	}
	if (is_topmost)
		return rule->id == id && offset - rule->offset < row->size ? rule : NULL;

#pragma GCC unroll 4
	for (unsigned int way = 0; way < SFRAME_WAYS; way++)
		if (set[way].offset == offset && set[way].id == id)
			return &set[way];
	return NULL;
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

#endif /* _SFRAME_CACHE_H */
