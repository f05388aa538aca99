/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tables for the command of a user who may not lend, in a store of that user's own. */
#ifndef PROFILE_USER_STORE_H
#define PROFILE_USER_STORE_H

#include "profile/objects.h"

/* Name the store in the environment, and return its path.  Return NULL if this machine's loader has no use for one. */
char *offer_user_store(void);

/* For the files that a process has mapped. */
void store_tables_of_process(const char *store, pid_t pid);

/* For those of a recording, which include the ones that were loaded later.  Return whether that has added a table. */
bool store_tables_of_files(const char *store, const struct code_objects *objects);

#endif
