// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What the full step has to do with the rule cache: it reads pinned tables through that,
 * and puts in the result of a look-up if that will stay true.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "cache.h"
#include "rule_cache.h"

static bool is_slot_at_cfa(const struct sframe_location *location)
{
	return location->base == SFRAME_FROM_CFA && location->deref && location->offset;
}

static bool is_slot_of(const struct sframe_location *location, u32 reg)
{
	return location->base == SFRAME_FROM_REG && location->reg == reg && location->deref;
}

/* An interpreter that moves its arguments keeps all three in slots around its frame pointer. */
static bool condense_slots(struct sframe_cached_rule *condensed, const struct sframe_rule *rule)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);

	condensed->kind = SFRAME_BY_SLOTS;
	condensed->saves_fp = true;
	condensed->sp_offset = rule->cfa.offset;
	condensed->ra_offset = rule->ra.offset;
	condensed->fp_offset = rule->fp.offset;
	return is_slot_of(&rule->ra, abi->fp_reg) && is_slot_of(&rule->fp, abi->fp_reg) &&
	       !rule->cfa_addend && !rule->cfa_index_scale && !rule->signal && !abi->sp_bias;
}

/* Put the result of sframe_lookup() in the cache's form, if it is a rule of a common kind. */
bool sframe_condense_rule(struct sframe_cached_rule *condensed, enum sframe_status status,
			  const struct sframe_rule *rule)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);
	bool saves_fp;

	*condensed = (struct sframe_cached_rule){ .kind = SFRAME_NO_CALLER };
	if (status != SFRAME_OK)
		return status == SFRAME_OUTERMOST;
	if (is_slot_of(&rule->cfa, abi->fp_reg))
		return condense_slots(condensed, rule);

	saves_fp = rule->fp.base != SFRAME_UNCHANGED;
	return !rule->signal && !rule->cfa.deref &&
	       (rule->cfa.reg == abi->fp_reg || rule->cfa.reg == abi->sp_reg) &&
	       is_slot_at_cfa(&rule->ra) && (!saves_fp || is_slot_at_cfa(&rule->fp)) &&
	       sframe_condense(condensed, rule->cfa.reg == abi->sp_reg, rule->cfa.offset,
			       rule->ra.offset, saves_fp ? rule->fp.offset : 0);
}

/* @condensed is for @pc, in the range that @walk has entered, and for @extent bytes on. */
static void add(struct sframe_cache *cache, const struct sframe_walk *walk, unsigned long pc,
		const struct sframe_cached_rule *condensed, u64 extent)
{
	u64 generation = condensed->generation, offset = condensed->offset;

	if (!walk->nr && pc == walk->frame.pc)
		*sframe_row_slot(cache, generation, offset) = (struct sframe_cached_row){
			*condensed, min(extent, (u64)walk->range.text_end - pc)
		};
	else if (!sframe_find_rule(cache, generation, offset))
		sframe_add_rule(cache, condensed);
}

/*
 * If the range that @walk has entered has a resident table, look @pc up in that, set
 * @status and @rule as sframe_lookup() does, and return true.
 */
bool sframe_look_up_in_text(struct sframe_walk *walk, unsigned long pc, struct sframe_rule *rule,
			    enum sframe_status *status)
{
	struct sframe_cached_rule condensed;
	const struct sframe_text *text;
	struct sframe_cache *cache;
	bool has_table;

	if (walk->is_elsewhere)
		return false;
	cache = sframe_get_cache();
	if (!cache) {
		/* This is the CPU's first walk.  Let the second have the table too. */
		sframe_wish_for_table(walk->memory, &walk->range, walk->range.table_start);
		walk->is_elsewhere = true;
		return false;
	}

	text = sframe_find_text(&cache->texts, walk, pc);
	has_table = text && text->table && sframe_in_last_range(walk, pc);
	if (has_table) {
		sframe_spend(walk->memory, 2 * SFRAME_COST_LOOKUP);
		*status = sframe_look_up_resident(walk->memory, text->table,
						  text->from_table + (pc - text->start), rule,
						  NULL);
	}
	if (has_table && sframe_condense_rule(&condensed, *status, rule)) {
		condensed.offset = pc - text->start;
		condensed.generation = text->generation;
		add(cache, walk, pc, &condensed, rule->extent);
	}
	sframe_put_cache();
	return has_table;
}

/*
 * Remember what a table in the task's memory has given.  Processes share a generation
 * after fork(), so only what all of them would read can be cached under it.  Check
 * that last, when the reading is over.
 */
void sframe_remember_rule(struct sframe_walk *walk, unsigned long pc, enum sframe_status status,
			  const struct sframe_rule *rule)
{
	struct sframe_cached_rule condensed;
	enum sframe_constancy constancy;
	struct sframe_cache *cache;
	bool is_private;

	if (walk->is_changeable || !sframe_condense_rule(&condensed, status, rule))
		return;
	sframe_spend(walk->memory, SFRAME_COST_SEARCH);
	condensed.offset = pc;
	condensed.generation = sframe_generation(&is_private);
	constancy = sframe_table_constancy(&walk->range, walk->mappings);
	if (constancy == SFRAME_CHANGEABLE) {
		walk->is_changeable = true;
		return;
	}
	if (constancy == SFRAME_OWN_COPY && !is_private) {
		sframe_keep_rules_private();
		return;
	}

	cache = sframe_get_cache();
	if (!cache)
		return;
	/* If a table is lent after this look, the epoch moves again. */
	if (!sframe_is_overruled(walk, pc))
		add(cache, walk, pc, &condensed, rule->extent);
	cache->can_be_overruled |= walk->range.table_file && !walk->range.is_held;
	sframe_put_cache();
}
