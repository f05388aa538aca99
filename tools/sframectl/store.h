/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The store of tables that ld.so reads: its names, its files and its index. */
#ifndef STORE_H
#define STORE_H

#include "dl-sframe-format.h"
#include "object.h"

/* Fails, as for a file that is not for us, if the object has no usable build id. */
bool store_key(struct sframe_key *key, const struct object *object);

/* Make the directory if need be, and lock it.  Return its descriptor, or -1. */
int store_open(const char *directory, struct problem *problem);

/* Replace the file NAME in one step, unless it already holds just these bytes. */
bool store_write(const char *directory, const char *name, const void *bytes, size_t size, mode_t mode,
		 struct problem *problem);

/* Return the contents of a regular file, with a NUL after them, or NULL. */
char *store_read(const char *directory, const char *name, size_t *size);

u64 hash_bytes(u64 hash, const void *bytes, size_t size);

/* Does the stored table at PATH describe OBJECT's code, as ld.so would place it? */
bool stored_table_fits(const char *path, const struct object *object);

#endif
