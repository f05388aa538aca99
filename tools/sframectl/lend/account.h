/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What has been lent, and what could not be.  It takes bounded memory, however long we run. */
#ifndef LEND_ACCOUNT_H
#define LEND_ACCOUNT_H

#include <stdint.h>

#include "lend/message.h"
#include "lend/queue.h"

/* Say each thing as it happens, too. */
extern bool account_is_verbose;

void account_for_table(const char *name, enum message_kind kind, size_t size);
void account_for_page(void);
void account_for_unkept_table(void);
void account_for_failure(const char *name, const char *why);
void account_for_task(const struct task *task, const char *why);

/* A file that could not be taken up counts as a failure, unless it is later, or through another process. */
void account_for_miss(const struct mapping *mapping, const char *why);
void account_for_hit(const struct mapping *mapping);
bool was_hit(const struct mapping *mapping);

size_t count_lent_tables(void);

/* Bring up to date what "sframectl status" reads. */
void publish_failures(void);

/* To standard error.  This frees the account. */
void give_account(void);

#endif
