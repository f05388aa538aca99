/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The store of tables that ld.so reads: its names, its files and its index. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "dl-sframe-format.h"
#include "elf/object.h"
#include "store/access.h"

/* Fails, as for a file that is not for us, if the object has no usable build id. */
bool store_key(struct sframe_key *key, const struct object *object);

/* Make the directory if need be, and lock it.  Return its descriptor, or -1. */
int store_open(const char *directory, struct problem *problem);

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

#endif
