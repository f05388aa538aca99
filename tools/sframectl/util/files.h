/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Turn the FILE and DIR arguments into a list of distinct files. */
#ifndef UTIL_FILES_H
#define UTIL_FILES_H

#include <sys/types.h>

#include "util/vector.h"

typedef VECTOR(char *) path_list;

/* For sorting and searching one. */
int by_string(const void *a, const void *b);
void free_paths(path_list *paths);

/* Does this errno say that there is no such file, and not just that it cannot be seen now? */
bool means_gone(int error);

/* One way to reach a file. */
struct name {
	char *path;		/* As found. */
	const char *relative;	/* The part of PATH below the argument, or its last. */
	bool is_argument;
	int error;		/* From looking at it. */
	dev_t device;
	ino_t inode;
	size_t order;
};

/* Hard links, and symbolic links that are arguments, give a file several names. */
struct file {
	const struct name *names;
	size_t nr_names;
	bool is_argument;
};

struct file_list {
	VECTOR(struct name) names;
	VECTOR(struct file) files;	/* In the order of their first names. */
	bool has_directory;
};

/*
 * Symbolic links are followed only if they are arguments.  OTHERS is NULL, or
 * files and directories that are not, and that need not exist.
 */
void find_files(struct file_list *list, char *const *arguments, char *const *others);
void free_files(struct file_list *list);

#endif
