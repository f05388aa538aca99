/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The walker's two uses of the rule cache.
 */
#ifndef _SFRAME_RULE_CACHE_H
#define _SFRAME_RULE_CACHE_H

#include "state.h"

#ifdef CONFIG_SFRAME_RULE_CACHE
void sframe_remember_rule(struct sframe_walk *walk, unsigned long pc, enum sframe_status status,
			  const struct sframe_rule *rule);
unsigned int sframe_recall_rules(struct sframe_walk *walk, unsigned long *entries,
				 unsigned int room);
#else
static inline void sframe_remember_rule(struct sframe_walk *walk, unsigned long pc,
					enum sframe_status status, const struct sframe_rule *rule)
{
}

static inline unsigned int sframe_recall_rules(struct sframe_walk *walk, unsigned long *entries,
					       unsigned int room)
{
	return 0;
}
#endif

#endif /* _SFRAME_RULE_CACHE_H */
