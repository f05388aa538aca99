/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * Sets of processes, in the form of a POSIX ACL: a named user's entry decides;
 * failing that, any group that is allowed, then any that is denied, then OTHERS.
 *
 * Not every union or intersection has that form.  The result is then a subset.
 */
#ifndef STORE_READERS_H
#define STORE_READERS_H

#include <sys/types.h>

#include "util/vector.h"

enum admission { UNNAMED, DENIED, ALLOWED };

struct named {
	id_t id;
	enum admission admission;
};

typedef VECTOR(struct named) entry_list;

/* All zeros is nobody but root and the user that we run as, who are in every set. */
struct readers {
	entry_list users, groups;
	bool others;
	bool is_subset;		/* Some who belong in it may have been left out. */
};

void add_entry(entry_list *list, id_t id, bool is_allowed);

/* Sort the entries, and drop those that change nothing.  What follows takes and gives such sets. */
void normalize_readers(struct readers *readers);

bool is_everyone(const struct readers *readers);
void intersect_readers(struct readers *readers, const struct readers *with);
void unite_readers(struct readers *readers, const struct readers *with);
void free_readers(struct readers *readers);

#endif
