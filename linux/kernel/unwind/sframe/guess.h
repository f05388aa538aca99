/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Going on without a rule.
 */
#ifndef _SFRAME_GUESS_H
#define _SFRAME_GUESS_H

#include "state.h"

bool sframe_follow_guess(struct sframe_walk *walk);
unsigned int sframe_guess_the_rest(struct sframe_walk *walk, unsigned long *entries,
				   unsigned int room);

#endif /* _SFRAME_GUESS_H */
