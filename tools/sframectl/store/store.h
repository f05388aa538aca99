/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * The store's files.  "sframectl cache" fills SFRAME_STORE_DIRECTORY, which ld.so reads, and
 * "sframectl lend" fills LENT_DIRECTORY.
 */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include <sys/stat.h>

#include "dl-sframe-format.h"
#include "store/access.h"
#include "util/files.h"
#include "util/problem.h"

#define LENT_DIRECTORY "/var/cache/sframe/lent"

/* Make a directory of the store with this MODE if need be, and see that we can write to it. */
bool store_make(const char *directory, mode_t mode, struct problem *problem);

/* Return a descriptor that holds the lock, or -1. */
int store_lock(const char *directory, struct problem *problem);

extern const struct readers everyone, only_us;

/* Is it a regular file that nobody else can write to?  Root's processes load the tables too. */
bool is_ours_alone(const struct stat *status);

/* Replace the file NAME in one step, unless it already holds just these bytes and is ours alone. */
bool store_write(const char *directory, const char *name, const void *bytes, size_t size,
		 const struct readers *readers, struct problem *problem);

enum grant store_grant(const char *directory, const char *name, const struct readers *readers,
		       struct problem *problem);

/* Make the replacements so far outlast a crash. */
bool store_sync(const char *directory, struct problem *problem);

/* Return the contents of a regular file, with a NUL after them, or NULL. */
char *store_read(const char *directory, const char *name, size_t *size);

/* The same, for what must not be lost: no such file is an empty list, but other errors fail. */
bool store_read_list(const char *directory, const char *name, char **bytes, size_t *size,
		     struct problem *problem);

/* Add the name of each file in the directory to NAMES. */
bool store_list(const char *directory, path_list *names, struct problem *problem);

/* These follow no link.  On failure, errno says why. */
bool store_stat(const char *directory, const char *name, struct stat *status);
bool store_remove(const char *directory, const char *name);

#endif
