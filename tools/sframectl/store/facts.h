/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The store's memory of the files that need no second look, by their stamps.  Losing it costs only time. */
#ifndef STORE_FACTS_H
#define STORE_FACTS_H

#include <stdint.h>
#include <sys/stat.h>

#include "util/problem.h"

/* What can be remembered: that a file is no program or library, and what a table's hash is. */
uint64_t fact_of_other_file(const struct stat *status);
uint64_t fact_of_table(const struct stat *status, uint64_t hash);

/* Unless KEEP_OTHER_FILES, this run has to note again all that is to be remembered. */
void read_facts(const char *directory, bool keep_other_files);

/* These two can be called in several threads. */
bool was_noted(uint64_t fact);
void note_fact(uint64_t fact);

bool write_facts(const char *directory, struct problem *problem);
void free_facts(void);

#endif
