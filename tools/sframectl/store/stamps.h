/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * Stamps, which change when a file does, and the store's memory of those that
 * need no second look.  Losing that memory costs only time.
 */
#ifndef STORE_STAMPS_H
#define STORE_STAMPS_H

#include "store/store.h"

#define STAMPS_NAME "stamps"

u64 stamp_of(const struct stat *status);

/* Differs between any two runs of sframectl that might make different tables. */
u64 maker_stamp(void);

/* What can be remembered: that a file is no program or library, and what a table's hash is. */
u64 fact_of_other_file(const struct stat *status);
u64 fact_of_table(const struct stat *status, u64 hash);

/* Unless KEEP_OTHER_FILES, this run has to note again all that is to be remembered. */
void read_facts(const char *directory, bool keep_other_files);

/* These two can be called in several threads. */
bool was_noted(u64 fact);
void note_fact(u64 fact);

bool write_facts(const char *directory, struct problem *problem);
void free_facts(void);

#endif
