/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The store's list of the files that it is for.  ld.so never reads it. */
#ifndef STORE_SOURCES_H
#define STORE_SOURCES_H

#include "store/omissions.h"
#include "store/store.h"

#define SOURCES_NAME "sources"

enum source_kind {
	NEEDS_NONE = 'n',	/* Its own table is right. */
	LACKS_TABLE = 'l',
	HAS_POOR_TABLE = 'p',
	LEFT_OUT = 'o',
	UNREADABLE = 'u',	/* A file or a directory, which every run tries again. */
	OUTDATED = '?',		/* Another build of sframectl listed it; only the path holds. */
};

struct source {
	char *path;		/* Absolute, within the root. */
	u64 stamp;		/* Changes with the file. */
	char kind;
	enum omission cause;	/* If it is LEFT_OUT. */

	/* If it wants_table(). */
	char name[sframe_name_size];
	u64 address;		/* The key's. */
	u64 frames_hash;	/* Tells different builds apart that have one key. */
	u64 table_hash;		/* Of the table that this copy of the build gives. */
	u64 merit;		/* The store has the table of the copy with the most. */
};

typedef VECTOR(struct source) source_list;

static inline bool wants_table(const struct source *source)
{
	return source->kind == LACKS_TABLE || source->kind == HAS_POOR_TABLE;
}

/* A list that is missing or damaged gives what can be made of it.  One that cannot be read fails. */
bool read_sources(source_list *sources, const char *directory, struct problem *problem);

/* Sort by path, and keep one source for each. */
void sort_sources(source_list *sources);
const struct source *find_source(const source_list *sorted, const char *path);

bool write_sources(const source_list *sources, const char *directory, struct problem *problem);
void free_sources(source_list *sources);

#endif
