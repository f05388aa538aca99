/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Put a new file at a path in one step, so that the path never names half a file. */
#ifndef UTIL_REPLACE_H
#define UTIL_REPLACE_H

#include <sys/stat.h>

#include "util/problem.h"

#define TEMPORARY_PREFIX ".sframectl-"

/* On failure, errno says why. */
bool write_all(int fd, const void *bytes, size_t size);

/* Make the directories that lead to PATH.  If one cannot be made, errno says why. */
bool make_parents(char *path, mode_t mode);

/* A file that is being written. */
struct replacement {
	int fd;
	char *temporary;	/* Its name, until it is installed. */
};

/* End it whether or not this succeeds. */
bool replacement_begin(struct replacement *replacement, const char *path, struct problem *problem);
void replacement_end(struct replacement *replacement);

/*
 * Give it the owner, mode and extended attributes of the file ORIGINAL, which had
 * this STATUS.  Unless EXACTLY, leave out those that we may not give, as cp does.
 */
bool replacement_inherit(struct replacement *replacement, int original, const struct stat *status, bool exactly,
			 struct problem *problem);

bool replacement_install(struct replacement *replacement, const char *path, struct problem *problem);

/* Make PATH a hard link to TARGET. */
bool replace_with_link(const char *target, const char *path, struct problem *problem);

#endif
