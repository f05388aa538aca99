/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one way from an address to the tables that describe it.  See region.c.
 */
#ifndef _SFRAME_REGION_H
#define _SFRAME_REGION_H

#include <linux/sframe_types.h>
#include <uapi/linux/stacktrace.h>

#include "copy.h"

/* A stored table, a lent one, and the code's own. */
#define SFRAME_MAX_SOURCES	3

struct vm_area_struct;

/**
 * struct sframe_source - a table that describes a region
 * @copy:   the kernel's, or NULL
 * @origin: where the table would have to lie, for the addresses that it yields to be right
 * @place:  where to read it if there is no copy
 * @state:  where a registered table's &enum sframe_table_state is shown
 */
struct sframe_source {
	const struct sframe_copy	*copy;
	unsigned long			origin;
	struct sframe_place		place;
	u8				*state;
};

/**
 * struct sframe_region - a stretch of a process's code, all of which has the same tables
 * @span:         where it is
 * @loan:         the file for which one of @sources is lent, or NULL
 * @is_generated: it has no table, and is anonymous or shared, as a JIT compiler's code is
 * @is_watched:   where @sources have no rule, a lender will lend a table for the page
 * @nr_sources:   how many tables it has; code that has none is called bare
 * @sources:      the tables, in the order in which they are asked
 *
 * Its pointers are good in the RCU reader that has found it, and in any later one in which
 * a stamp from before then is still valid.
 */
struct sframe_region {
	struct sframe_span	span;
	struct sframe_file	*loan;
	bool			is_generated;
	bool			is_watched;
	unsigned int		nr_sources;
	struct sframe_source	sources[SFRAME_MAX_SOURCES];
};

/**
 * struct sframe_stamp - one state of all that a process's regions rest on
 * @mm:       its address space; only ever compared
 * @birth:    tells it from an earlier process with the same number and @mm
 * @exec_id:  and from itself before exec
 * @epoch:    that of the files' copies
 * @tgid:     its number
 * @mappings: the mmap lock's sequence count, which moves with the mappings and the registry
 */
struct sframe_stamp {
	const struct mm_struct	*mm;
	u64			birth;
	u64			exec_id;
	u64			epoch;
	int			tgid;
	unsigned int		mappings;
};

/* These are for the current task, and safe in NMI. */
bool sframe_find_region(struct sframe_region *region, unsigned long addr,
			struct sframe_memory *memory);
void sframe_take_stamp(struct sframe_stamp *stamp);
bool sframe_is_stamp_valid(const struct sframe_stamp *stamp);

/**
 * struct sframe_checked - a page's table, which has just been found to hold for an address
 * @copy:   the table
 * @origin: the page
 * @check:  what the address has passed
 * @scopes: the page's, or NULL
 */
struct sframe_checked {
	const struct sframe_copy	*copy;
	unsigned long			origin;
	const struct stacktrace_check	*check;
	const struct stacktrace_scope	*scopes;
};

/* pages.c; likewise, under RCU.  The first is for an address in a region that is watched. */
bool sframe_find_page_table(struct sframe_checked *found, unsigned long addr,
			    struct sframe_memory *memory);
const struct stacktrace_runtime *sframe_find_runtime(void);

/* Rules of pages are cached for only as long as this stays the same. */
extern unsigned int sframe_page_generation;

bool sframe_find_lent_range(struct vm_area_struct *vma, const struct sframe_span *within,
			    struct sframe_range *range);

#endif /* _SFRAME_REGION_H */
