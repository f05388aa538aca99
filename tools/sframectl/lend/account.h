/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What has been lent, and what could not be.  It takes bounded memory, however long we run. */
#ifndef LEND_ACCOUNT_H
#define LEND_ACCOUNT_H

#include <stdint.h>

#include "lend/job.h"

/* Say each thing as it happens, too. */
extern bool account_is_verbose;

void account_for_table(const char *name, enum job_result result, size_t size);
void account_for_failure(const char *name, const char *why);

/*
 * A file that could not be opened counts as a failure, unless another process leads to it.  KEY names it.
 * Return false if one has already.
 */
bool account_for_miss(uint64_t key, const char *name, const char *why);
void account_for_hit(uint64_t key);

size_t count_lent_tables(void);

/* To standard error.  This frees the account. */
void give_account(void);

#endif
