/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * The tables of the store, and the sources that claim them.  Copies of one build
 * share a table.  Which copy's it is, and who can read it, depends only on the
 * copies that there are, and not on the order in which they were seen.
 */
#ifndef STORE_CLAIMS_H
#define STORE_CLAIMS_H

#include "store/sources.h"

/* Both strings have to outlast the claims. */
void begin_claims(const char *root, const char *directory);
void end_claims(void);

/* Stake the claim of a source that has not changed.  Unless TRUST_STAMP, its table will be read. */
void renew_claim(const struct source *source, bool trust_stamp);

/* After all of those: does the store have the table that they call for, or should it have none? */
bool claim_is_met(const struct source *source);

/* These two can be called in several threads. */
bool claim_is_disputed(const struct source *source);

/* Stake a claim, and store TABLE unless the store has as good a one.  On failure the claim stands. */
bool offer_table(const struct source *source, const void *table, size_t size, struct problem *problem);

/* Remove the tables that none of SOURCES claims, or that different builds do, and count them. */
bool prune_tables(const source_list *sources, size_t *count, struct problem *problem);

/* Let each table be read by those who can now read any of its SOURCES. */
bool settle_access(const source_list *sources, struct problem *problem);

/* After that: why some readers of this source may be unable to read its table, if so. */
enum omission access_omission(const struct source *source);

#endif
