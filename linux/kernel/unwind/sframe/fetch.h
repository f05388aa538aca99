/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Getting the rule for an address out of the cache, and into it.  See fetch.c.
 */
#ifndef _SFRAME_FETCH_H
#define _SFRAME_FETCH_H

#include "cache.h"
#include "sprint.h"

/**
 * struct sframe_finding - what is known of an address without the full step
 * @text: the text that holds it; NULL if it may not even be code
 * @rule: its rule, in the cache; NULL if only the decoder can tell
 */
struct sframe_finding {
	const struct sframe_text	*text;
	struct sframe_cached_rule	*rule;
};

struct sframe_finding sframe_fetch_caller(struct sframe_cache *cache, struct sframe_sprint *sprint,
					  const struct sframe_text *tried, unsigned long pc);
struct sframe_finding sframe_fetch_topmost(struct sframe_cache *cache, struct sframe_sprint *sprint,
					   const struct sframe_text *tried);

/* Return the cached rule for @pc in @text, or NULL. */
static __always_inline struct sframe_cached_rule *
sframe_recall(struct sframe_cache *cache, const struct sframe_text *text, u64 pc, bool is_topmost)
{
	u64 offset = pc - text->start;
	struct sframe_cached_row *row;

	if (text->generation == SFRAME_BARE_TEXT)
		return sframe_bare_rule(cache);
	if (!is_topmost)
		return sframe_find_rule(cache, text->generation, offset);
	row = sframe_row_slot(cache, text->generation, offset);
	return sframe_is_row_for(row, text->generation, offset) ? &row->rule : NULL;
}

/* Find the rule of the frame where @sprint begins. */
static __always_inline struct sframe_finding sframe_fetch_first(struct sframe_cache *cache,
								struct sframe_sprint *sprint)
{
	u64 pc = sprint->pc - !sprint->interrupted;
	struct sframe_finding found = { sframe_known_text(&cache->texts, pc) };

	found.rule = sframe_recall(cache, found.text, pc, !sprint->nr);
	if (found.rule)
		return found;
	return sprint->nr ? sframe_fetch_caller(cache, sprint, found.text, pc) :
			    sframe_fetch_topmost(cache, sprint, found.text);
}

#endif /* _SFRAME_FETCH_H */
