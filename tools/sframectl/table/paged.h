/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The parts of a paged table: its changes, and the numbers of its rules. */
#ifndef TABLE_PAGED_H
#define TABLE_PAGED_H

#include "table/table.h"

#define RECENT_SPAN_BITS 10

struct paged_page {
	u64 nr;
	size_t first_change;
};

struct numbered_span {
	struct span span;
	u32 rule;
};

struct paged_table {
	VECTOR(u32) changes;			/* A place in a page, above the number of a rule. */
	VECTOR(struct paged_page) pages;	/* Only those with a change. */
	u64 start, end;				/* Of all that has been added. */
	VECTOR(u32) rule_ends;			/* In the table's rows; rule 1 starts at 0. */
	VECTOR(u32) by_hash;			/* Numbers of rules, or 0.  At most half are taken. */

	/* By hash.  Most spans are like a recent one, and then need not be encoded to find their rule. */
	struct numbered_span recent[1 << RECENT_SPAN_BITS];
};

/* Where the number of SPAN's rule is kept.  If that is 0, it is for the caller to fill in. */
u32 *rule_number_for(struct paged_table *paged, const struct span *span);

/* The number of the rule at the end of TABLE's rows, from FROM on. */
u32 number_rule(struct new_table *table, size_t from);

/* RULE holds for SPAN, which lies above all that the table has.  After the last, end the changes. */
void add_changes(struct paged_table *paged, const struct span *span, u32 rule);
void end_changes(struct paged_table *paged);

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
