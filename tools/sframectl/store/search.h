/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The places where ld.so looks for a library, in the system at some root. */
#ifndef STORE_SEARCH_H
#define STORE_SEARCH_H

#include "elf/object.h"
#include "util/files.h"

struct search {
	const char *root;
	const struct object *program;	/* Only a library of its architecture counts. */
	char *cache;			/* ld.so.cache, or NULL. */
	size_t cache_size;
};

void begin_search(struct search *search, const char *root, const struct object *program);
void end_search(struct search *search);

/*
 * These add what they find to FOUND, as paths within the root, and return whether ld.so
 * would stop there.  A library can have copies for newer processors, and all are added.
 * ORIGIN is the directory of the object that PATH or DIRECTORIES come from.
 */
bool search_path(const struct search *search, const char *path, const char *origin, path_list *found);
bool search_directories(const struct search *search, const char *directories, const char *origin,
			const char *name, path_list *found);
bool search_system(const struct search *search, const char *name, path_list *found);

#endif
