// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Put the result of a look-up in the rule cache, if it will stay true.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "cache.h"
#include "generation.h"
#include "rule_cache.h"

/*
 * Processes share a generation after fork(), so only what all of them would read
 * can be cached under it.  Check that last, when the reading is over.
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
	condensed.pc = pc;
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
	sframe_cache_add(cache, &condensed);
	sframe_put_cache();
}
