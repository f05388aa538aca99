/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that the tables, the cache and the walk know of the registry.  It is all about
 * the current task, and takes no lock.
 */
#ifndef _SFRAME_REGISTERED_H
#define _SFRAME_REGISTERED_H

#include "tables/region.h"

/* A module has only lent tables, and nothing in this file but the sysctls. */
#ifdef MODULE
#define SFRAME_HAS_REGISTRY	false
#else
#define SFRAME_HAS_REGISTRY	true
#endif

/*
 * Under RCU, give @region the registered tables for @addr, and narrow its span to the
 * addresses that have the same.  Ask for the copies that are missing.  Return true if the
 * code is a JIT compiler's, for which nothing is lent.
 */
bool sframe_add_registered(struct sframe_region *region, unsigned long addr,
			   struct sframe_memory *memory);

/* Have the stored table for @addr read now.  This sleeps, with page faults disabled around it. */
void sframe_wait_for_stored(unsigned long addr);

/* Has the process registered any table, besides the vDSO's? */
bool sframe_has_registered(void);

/* While a thread waits for a walk of its process, each walk has to be announced. */
extern atomic_t sframe_nr_awaiting;
void sframe_announce_walk(void);

/* sysctl.c.  While the first is 0, no table is taken or used. */
extern int sysctl_stacktrace_setup;
extern int sysctl_stacktrace_setup_unfiltered;
extern int sysctl_stacktrace_setup_lent_kb;
extern struct ctl_table_header *sframe_sysctl_header;
int sframe_init_sysctls(void);

#endif /* _SFRAME_REGISTERED_H */
