/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Bringing in tables without making the task wait.
 */
#ifndef _SFRAME_PREFETCH_H
#define _SFRAME_PREFETCH_H

#include <linux/sframe_access.h>

void sframe_prefetch(const struct sframe_wish *wish);

#endif /* _SFRAME_PREFETCH_H */
