/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The full step's two uses of the rule cache.
 */
#ifndef _SFRAME_RULE_CACHE_H
#define _SFRAME_RULE_CACHE_H

#include "state.h"

#ifdef CONFIG_SFRAME_RULE_CACHE
bool sframe_look_up_in_text(struct sframe_walk *walk, unsigned long pc, struct sframe_rule *rule,
			    enum sframe_status *status);
void sframe_remember_rule(struct sframe_walk *walk, unsigned long pc, enum sframe_status status,
			  const struct sframe_rule *rule);
#else
static inline bool sframe_look_up_in_text(struct sframe_walk *walk, unsigned long pc,
					  struct sframe_rule *rule, enum sframe_status *status)
{
	return false;
}

static inline void sframe_remember_rule(struct sframe_walk *walk, unsigned long pc,
					enum sframe_status status, const struct sframe_rule *rule)
{
}
#endif

#endif /* _SFRAME_RULE_CACHE_H */
