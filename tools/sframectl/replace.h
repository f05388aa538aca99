/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Put a new file at a path in one step, so that the path never names half a file. */
#ifndef REPLACE_H
#define REPLACE_H

#include "object.h"

#define TEMPORARY_PREFIX ".sframectl-"

/* Make the directories that lead to PATH, as far as we may. */
bool make_parents(char *path);

/* A file that is being written.  Until it is installed, nothing refers to it. */
struct replacement {
	int fd;
	char *temporary;	/* Its name, where the file system needs one. */
};

/* End it whether or not this succeeds. */
bool replacement_begin(struct replacement *replacement, const char *path, struct problem *problem);
void replacement_end(struct replacement *replacement);

/*
 * Give it ORIGINAL's owner, mode and extended attributes.  Unless EXACTLY,
 * leave out those that we may not give, as cp does.
 */
bool replacement_inherit(struct replacement *replacement, const struct object *original, bool exactly);

/* Each further call makes another hard link. */
bool replacement_install(struct replacement *replacement, const char *path, struct problem *problem);

#endif
