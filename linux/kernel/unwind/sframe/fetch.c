// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Find the rule for an address in the cache, or decode it straight into that.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "fetch.h"
#include "quick.h"

static __always_inline struct sframe_cached_rule *decode(struct sframe_cache *cache,
							 struct sframe_memory *memory,
							 const struct sframe_text *text, u64 pc,
							 bool is_topmost)
{
	struct sframe_cached_rule rule = { pc - text->start, text->generation };
	struct sframe_cached_row *slot;
	struct sframe_quick_row row;

	if (!text->table || !text->table->is_quick ||
	    !sframe_decode_quickly(text->table, text->from_table + rule.offset, &rule, &row,
				   memory))
		return NULL;
	cache->nr_missed += rule.kind != SFRAME_NO_RULE;
	if (!is_topmost)
		return sframe_add_rule(cache, &rule);

	slot = sframe_row_slot(cache, rule.generation, rule.offset);
	rule.offset -= row.before;
	*slot = (struct sframe_cached_row){ rule, (u64)row.before + row.after };
	return &slot->rule;
}

/* @tried is what sframe_known_text() gives for @pc, and the cache has no rule under it. */
static __always_inline struct sframe_finding fetch(struct sframe_cache *cache,
						   struct sframe_sprint *sprint,
						   const struct sframe_text *tried, u64 pc,
						   bool is_topmost)
{
	struct sframe_finding found = {};

	if (sprint->memory->budget <= 0)
		return found;

	found.text = tried;
	if (tried == &cache->texts.own) {
		found.text = sframe_find_text(&cache->texts, sprint->walk, pc);
		if (!found.text || found.text == tried)
			return found;
		sprint->has_lent |= !!found.text->loan;
		found.rule = sframe_recall(cache, found.text, pc, is_topmost);
	}
	if (!found.rule)
		found.rule = decode(cache, sprint->memory, found.text, pc, is_topmost);
	return found;
}

/* Go on from a look in the cache, under the text @tried, that has found no rule for @pc. */
struct sframe_finding sframe_fetch_caller(struct sframe_cache *cache, struct sframe_sprint *sprint,
					  const struct sframe_text *tried, unsigned long pc)
{
	return fetch(cache, sprint, tried, pc, false);
}

/* The same for the topmost frame, where @sprint begins. */
struct sframe_finding sframe_fetch_topmost(struct sframe_cache *cache, struct sframe_sprint *sprint,
					   const struct sframe_text *tried)
{
	return fetch(cache, sprint, tried, sprint->pc, true);
}
