/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Validate an object's table, and hold it against .eh_frame at every address. */
#ifndef AUDIT_H
#define AUDIT_H

#include "eh-frame.h"
#include "stored.h"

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

	/* The bytes of code that .eh_frame, and the instructions of stubs, describe. */
	u64 right, wrong, missing, inexpressible;

	/* The rest of the text, with an entry in the table and without. */
	u64 unchecked, undescribed;

	/* Of the wrong and the missing, what any table from the GNU assembler and linker has. */
	u64 usual_wrong, usual_missing;

	VECTOR(struct disagreement) disagreements;
};

/* The first takes the object's own table. */
void audit_table(struct audit *audit, const struct object *object, const struct eh_frame *frames);
void audit_stored_table(struct audit *audit, const struct object *object, const struct eh_frame *frames,
			const struct stored_table *stored);
void audit_free(struct audit *audit);

/* The bytes of text, without the padding between functions. */
u64 audit_text_size(const struct audit *audit);

/* The percentage of the text for which the table has a rule that is not wrong. */
double audit_coverage(const struct audit *audit);

/* Is there much of the text that no table can have a rule for? */
bool audit_is_limited(const struct audit *audit);

/* Would a new table be no better? */
bool audit_is_clean(const struct audit *audit);

#endif
