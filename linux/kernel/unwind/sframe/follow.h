/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Going on by a table.
 */
#ifndef _SFRAME_FOLLOW_H
#define _SFRAME_FOLLOW_H

#include "state.h"

enum sframe_status sframe_follow_table(struct sframe_walk *walk);

#endif /* _SFRAME_FOLLOW_H */
