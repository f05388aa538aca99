/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is particular to the tables of JIT compilers.  See generated.c.
 */
#ifndef _SFRAME_GENERATED_H
#define _SFRAME_GENERATED_H

#include <linux/atomic.h>

struct mm_struct;
struct sframe_entry;
struct sframe_range;

extern atomic_t sframe_nr_awaiting;

void sframe_mark_generated(struct sframe_range *range);
void sframe_supplant(struct mm_struct *mm, struct sframe_entry *new, bool extends);
int sframe_await_walk(void);
void __sframe_announce_walk(void);

/* The current task is being walked.  Safe in any context. */
static inline void sframe_announce_walk(void)
{
	if (unlikely(atomic_read(&sframe_nr_awaiting)))
		__sframe_announce_walk();
}

#endif /* _SFRAME_GENERATED_H */
