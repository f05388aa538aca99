/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * The part of the store that "sframectl lend" fills, and that ld.so never reads.
 *
 * Any file can claim any build id, so these tables are named by a hash of their
 * file.  An alias, named by the stamp of the file, spares the next run that hash.
 * The table of a large file is named by the stamp alone.
 */
#ifndef STORE_LENT_H
#define STORE_LENT_H

#include "store/store.h"

/* The tables give away the shape of everybody's code. */
#define LENT_DIRECTORY_MODE 0700

/* What a table or an alias takes on disk at the least. */
#define LEAST_LENT_SIZE 4096

struct lent_name {
	char text[2 * 32 + 1];
};

/* Each build of sframectl has names of its own. */
struct lent_name name_of_contents(const void *bytes, size_t size);

/* For the code at OFFSET in the FILE that has this STATUS. */
bool name_of_stamp(struct lent_name *name, int file, const struct stat *status, uint64_t offset);

/* Return what was kept under a name or an alias, or NULL if that is missing or damaged. */
void *read_lent(const struct lent_name *name, size_t *size);
bool keep_lent(const struct lent_name *name, const void *bytes, size_t size);
void add_lent_alias(const struct lent_name *name, const struct lent_name *alias);

/* Remove what has been unused for longest, until the rest is within a limit. */
void prune_lent_store(void);

#endif
