/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Validate an object's table, and hold it against .eh_frame at every address. */
#ifndef AUDIT_H
#define AUDIT_H

#include "eh-frame.h"

/* A run of addresses in one function.  IN_TABLE is empty if the table has no entry. */
struct disagreement {
	u64 function, start, end;
	char in_table[RULE_TEXT_SIZE];
	char in_truth[RULE_TEXT_SIZE];
};

struct audit {
	bool has_table;
	char defect[160];	/* Why the kernel cannot use the table; empty if it can. */
	struct sframe_memory memory;
	struct sframe_table table;
	u64 table_size;
	u64 covered;		/* The bytes of code that it has an entry for. */

	/* The bytes of code that .eh_frame, and the instructions of stubs, describe. */
	u64 right, wrong, missing, inexpressible;
	VECTOR(struct disagreement) disagreements;
};

void audit_table(struct audit *audit, const struct object *object, const struct eh_frame *frames);
void audit_free(struct audit *audit);

/* Of the bytes that a table could cover, the percentage that this one has right. */
double audit_coverage(const struct audit *audit);

/* Would a new table be no better? */
bool audit_is_clean(const struct audit *audit);

#endif
