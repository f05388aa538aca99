/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The parts of a paged table: its steps, and the numbers of its rules. */
#ifndef TABLE_PAGED_H
#define TABLE_PAGED_H

#include "table/table.h"

struct paged_step {
	u64 start;
	u32 rule;
};

struct paged_table {
	VECTOR(struct paged_step) steps;	/* The last is for no entry. */
	VECTOR(u32) rule_ends;			/* In the table's rows; rule 1 starts at 0. */
	VECTOR(u32) by_hash;			/* Numbers of rules, or 0.  At most half are taken. */
};

/* The rule at the end of TABLE's rows, from FROM on, holds for SPAN, which lies above all that it has. */
void add_paged_rule(struct new_table *table, const struct span *span, size_t from);

bool paged_lacks_memory(const struct paged_table *paged);

/* Is there a number for each rule, and is the list of pages in proportion? */
bool paging_suits(const struct paged_table *paged);

/* These leave out the header, but not the auxiliary one.  The table is to be loaded at ADDR. */
u64 paged_size(const struct new_table *table);
void place_paged(const struct new_table *table, u64 addr, u8 *out);

u64 count_pages(const struct paged_table *paged);
u64 paged_rules_size(const struct new_table *table);
void free_paged(struct paged_table *paged);

#endif
