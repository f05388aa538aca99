/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Recover a caller's registers, for the few rules that need more than its two pointers.
 */
#ifndef _SFRAME_REPLAY_H
#define _SFRAME_REPLAY_H

#include "state.h"

bool sframe_recover_registers(struct sframe_walk *walk, const struct sframe_rule *rule);

#endif /* _SFRAME_REPLAY_H */
