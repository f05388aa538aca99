// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Put into the cache what a walk has missed there.
 */
#include "../format/row.h"
#include "cache.h"

/* What these take of a walk's budget, besides finding the region and passing rows. */
#define COST_REGION	150
#define COST_RULE	450

/* The ABI of every copy, as constants. */
static const struct sframe_abi abi = {
	.sp_reg		= SFRAME_ARCH_SP,
	.fp_reg		= SFRAME_ARCH_FP,
	.sp_bias	= SFRAME_ARCH_SP_BIAS,
	.cfa_scale	= SFRAME_ARCH_CFA_SCALE,
	.big_endian	= __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
};

/* The result is good until the next call. */
const struct sframe_cached_region *sframe_cache_region(struct sframe_cache *cache, u64 pc,
						       struct sframe_memory *memory)
{
	struct sframe_cached_process *process = cache->process;
	struct sframe_region region __uninitialized;
	struct sframe_cached_region *cached;

	if (!sframe_afford(memory, COST_REGION) || !sframe_find_region(&region, pc, memory))
		return NULL;
	cached = process->end < process->regions + SFRAME_CACHED_REGIONS ? process->end++ :
		 &process->regions[process->oldest++ % SFRAME_CACHED_REGIONS];

	*cached = (struct sframe_cached_region){
		.start		= region.span.start,
		.last		= region.span.end - region.span.start - 1,
		.id		= SFRAME_BARE,
		.loan		= region.loan,
		.is_generated	= region.is_generated,
		.is_bare	= !region.nr_sources,
		.is_final	= region.nr_sources <= 1,
	};
	if (region.nr_sources) {
		cached->origin = region.sources->origin;
		cached->copy = region.sources->copy;
		cached->id = cached->copy ? cached->copy->id : SFRAME_NOT_COPIED;
	}
	if (region.is_watched && cached->id != SFRAME_NOT_COPIED && cached->is_final) {
		cached->is_watched = true;
		cached->id = SFRAME_FIRST_WATCHED + ++cache->last_id;
		cached->generation = READ_ONCE(sframe_page_generation);
	}
	return cached;
}

static __always_inline bool is_slot_of(const struct sframe_location *location, u32 reg)
{
	return location->base == SFRAME_FROM_REG && location->reg == reg && location->deref;
}

/* Set @offset to where a register is saved, from the base of a CFA that lies at @cfa. */
static __always_inline bool find_slot(const struct sframe_location *location, s32 cfa, s32 *offset)
{
	return location->base == SFRAME_FROM_CFA && location->deref &&
	       !check_add_overflow(cfa, location->offset, offset);
}

/* An interpreter that moves its arguments keeps all three in slots around its frame pointer. */
static __always_inline u8 condense_slots(struct sframe_cached_rule *cached,
					 const struct sframe_rule *rule)
{
	cached->saves_fp = true;
	cached->sp_offset = rule->cfa.offset;
	cached->ra_offset = rule->ra.offset;
	cached->fp_offset = rule->fp.offset;
	return is_slot_of(&rule->cfa, abi.fp_reg) && is_slot_of(&rule->ra, abi.fp_reg) &&
	       is_slot_of(&rule->fp, abi.fp_reg) && !rule->cfa_addend && !rule->cfa_index_scale &&
	       !abi.sp_bias ? SFRAME_BY_SLOTS : SFRAME_UNUSUAL;
}

/* Fill in the offsets of @cached, and return its kind. */
static __always_inline u8 condense(struct sframe_cached_rule *cached,
				   const struct sframe_rule *rule)
{
	const s32 cfa = rule->cfa.offset;
	const bool saves_ra = find_slot(&rule->ra, cfa, &cached->ra_offset);

	if (rule->signal || rule->anchor.nr_loads)
		return SFRAME_UNUSUAL;
	if (rule->cfa.deref)
		return condense_slots(cached, rule);

	cached->saves_fp = rule->fp.base != SFRAME_UNCHANGED;
	if (check_sub_overflow(cfa, abi.sp_bias, &cached->sp_offset) ||
	    (cached->saves_fp && !find_slot(&rule->fp, cfa, &cached->fp_offset)))
		return SFRAME_UNUSUAL;
	if (rule->cfa.reg == abi.fp_reg)
		return saves_ra ? SFRAME_BY_FP : SFRAME_UNUSUAL;

	if (rule->cfa.reg != abi.sp_reg || cached->sp_offset < 0 ||
	    cached->sp_offset % SFRAME_WORD_SIZE)
		return SFRAME_UNUSUAL;
	if (!SFRAME_ARCH_CALL_SIZE && rule->ra.base == SFRAME_UNCHANGED)
		return SFRAME_BY_LINK;
	return cached->sp_offset && saves_ra ? SFRAME_BY_SP : SFRAME_UNUSUAL;
}

static __always_inline u8 kind_without_rule(enum sframe_status status)
{
	if (status == SFRAME_NO_ENTRY)
		return SFRAME_NO_RULE;
	return status == SFRAME_OUTERMOST ? SFRAME_NO_CALLER : SFRAME_UNUSUAL;
}

static __always_inline u8 decode(const struct sframe_reader *reader, const struct sframe_row *row,
				 u32 type, struct sframe_cached_rule *cached)
{
	struct sframe_rule rule __uninitialized;
	enum sframe_status status = sframe_decode_row(reader, row, type, &rule);

	return status ? kind_without_rule(status) : condense(cached, &rule);
}

static __always_inline struct sframe_cached_rule *evict(struct sframe_cache *cache, u64 id,
							u64 offset)
{
	unsigned int set = sframe_set_of(id, offset);

	return &cache->rules[set * SFRAME_WAYS + cache->next_way[set]++ % SFRAME_WAYS];
}

/* Look up @pc, which is in @region and not in the cache. */
struct sframe_cached_rule *sframe_cache_rule(struct sframe_cache *cache,
					     const struct sframe_cached_region *region, u64 pc,
					     bool is_topmost, struct sframe_memory *memory)
{
	const struct sframe_reader reader = { &region->copy->table, &abi, memory, true };
	const u64 id = region->id, offset = pc - region->origin;
	struct sframe_cached_rule *cached;
	struct sframe_row row __uninitialized;
	enum sframe_status status;

	if (!sframe_afford(memory, COST_RULE))
		return NULL;
	status = sframe_search(&reader, offset, &row);
	if (status == SFRAME_TABLE_FAULT)
		return NULL;

	if (is_topmost) {
		struct sframe_cached_row *slot = sframe_row_slot(cache, id, offset);

		slot->size = (u64)row.before + row.after;
		cached = &slot->rule;
		cached->offset = offset - row.before;
	} else {
		cached = evict(cache, id, offset);
		cached->offset = offset;
	}
	cached->id = id;

	/* Nearly all rows are of the default type, for which most of this folds away. */
	if (unlikely(status))
		cached->kind = kind_without_rule(status);
	else if (likely(row.type == FUNC_TYPE_DEFAULT))
		cached->kind = decode(&reader, &row, FUNC_TYPE_DEFAULT, cached);
	else
		cached->kind = decode(&reader, &row, row.type, cached);
	return cached;
}

struct sframe_cached_rule *sframe_cache_watched(struct sframe_cache *cache,
						const struct sframe_cached_region *region, u64 pc,
						struct sframe_cached_rule rule,
						const struct stacktrace_check *check)
{
	struct sframe_cached_rule *cached = evict(cache, region->id, pc - region->origin);

	*cached = rule;
	cached->id = region->id;
	cached->offset = pc - region->origin;
	if (check) {
		cached->kind += SFRAME_CHECKED;
		cache->checks[cached - cache->rules] =
			(struct sframe_cached_check){ check->witness, check->digest };
	}
	return cached;
}
