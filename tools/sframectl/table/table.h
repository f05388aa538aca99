/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * The table library: make an SFrame table for an object, or judge the one that it has.
 *
 * It neither prints nor exits, and has no state of its own, so threads can work
 * on different objects at once.  A function that returns false has said why in
 * the object's problem.  What a function fills in is to be freed whether or not
 * it succeeds.  Call elf_version() before the first object_open().
 */
#ifndef TABLE_TABLE_H
#define TABLE_TABLE_H

#include "elf/object.h"

/* What an object says of its functions' frames. */
struct unwind_info {
	const struct object *object;
	size_t nr_unread;	/* Functions that are left out, because their CIE is not understood. */
	struct eh_frame *frames;
	struct uncharted *uncharted;
	bool is_hasty;			/* It comes from unwind_info_read_cfi(). */
};

/* This declines an object that describes no function.  Its table can still be audited. */
bool unwind_info_read(struct unwind_info *info, const struct object *object);

/*
 * The same in less time, for a table that is to serve until the whole one is made.  It has
 * only what CFI and the toolchain's stubs say, less the suspect CFI that would take long to
 * check, so each of its rules is also the whole table's.  This declines an object without an FDE.
 */
bool unwind_info_read_cfi(struct unwind_info *info, const struct object *object);
void unwind_info_free(struct unwind_info *info);

/* Tells builds apart that have one build id, and is the same for a stripped copy. */
u64 unwind_info_hash(const struct unwind_info *info);

/* Bytes of text, by where the knowledge of their rules comes from. */
struct sources {
	u64 bytes[NR_SOURCES], none;
};

enum table_form {
	TABLE_PLAIN,		/* Version 3, which any reader of SFrame understands. */
	TABLE_PAGED,		/* Smaller, and with more kinds of rule; but plain if the code lies very far apart. */
};

/* Its size is known before its address is. */
struct new_table {
	const struct object *object;
	VECTOR(struct index_entry) index;
	VECTOR(u8) rows;
	u64 nr_rows;
	struct paged_table *paged;	/* If not NULL, there is no index, and the rows are its rules. */

	/* These add up to the text. */
	u64 covered_bytes, inexpressible_bytes, undescribed_bytes;

	/* So do these; none is what the table does not cover. */
	struct sources sources;
};

/* OLD is NULL, or a valid table, whose entries stay where INFO has nothing to say. */
bool encode_table(struct new_table *table, const struct unwind_info *info, const struct sframe_table *old,
		  enum table_form form);
void free_table(struct new_table *table);

u64 table_size(const struct new_table *table);

/* The percentage of the object's text that it has rules for. */
double table_coverage(const struct new_table *table);

/* Write the table_size() bytes that are to be loaded at ADDR. */
void place_table(const struct new_table *table, u64 addr, u8 *out);

/* A run of addresses in one function.  IN_TABLE is empty if the table has no entry. */
struct disagreement {
	u64 function, start, end;
	char in_table[RULE_TEXT_SIZE];
	char in_truth[RULE_TEXT_SIZE];
	enum rule_source source;
};

/* A table, validated and held against the unwind information at every address. */
struct audit {
	bool has_table;
	char defect[160];	/* Why the kernel cannot use the table; empty if it can. */
	struct sframe_memory memory;
	struct sframe_table table;
	u64 table_size;
	bool is_paged;

	/* The bytes of code whose rules are known. */
	u64 right, wrong, missing, inexpressible;

	/* Of the inexpressible, what a paged table could say. */
	u64 extensible;

	/* The rest of the text, with an entry in the table and without. */
	u64 unchecked, undescribed;

	/* Of the wrong and the missing, what any table from the GNU assembler and linker has. */
	u64 usual_wrong, usual_missing;

	/* Whatever the table says. */
	struct sources sources;
	VECTOR(struct range) wrong_cfi;

	VECTOR(struct disagreement) disagreements;
};

/* TABLE is NULL for the object's own.  A defect in it is a finding, and no failure. */
bool audit_table(struct audit *audit, const struct unwind_info *info, const struct sframe_memory *table);

/* An audit that has found no table has stopped there.  This gives it its sources and wrong_cfi. */
bool audit_sources(struct audit *audit, const struct unwind_info *info);

/* This frees only the two lists. */
void audit_free(struct audit *audit);

/* The bytes of text, without the padding between functions. */
u64 audit_text_size(const struct audit *audit);

/* The percentage of the text for which the table has a rule that is not wrong. */
double audit_coverage(const struct audit *audit);

/* Is there much of the text that no table can have a rule for? */
bool audit_is_limited(const struct audit *audit);

/* Would a new table be no better? */
bool audit_is_clean(const struct audit *audit);

static inline double percentage_of(u64 part, u64 whole)
{
	return whole ? 100.0 * part / whole : 100;
}

#endif
