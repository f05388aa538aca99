/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The store's list of the files that its tables were made for.  ld.so never reads it. */
#ifndef SOURCES_H
#define SOURCES_H

#include "store.h"

#define SOURCES_NAME "sources"

enum source_kind {
	NEEDS_NONE = 'n',	/* Its own table is right. */
	LACKS_TABLE = 'l',
	HAS_POOR_TABLE = 'p',
};

struct source {
	char *path;		/* Absolute, within the root. */
	u64 stamp;		/* Changes with the file. */
	char kind;

	/* Unless it NEEDS_NONE. */
	char name[sframe_name_size];
	u64 address;		/* The key's. */
	u64 frames_hash;	/* Tells different builds apart that have one key. */
	u64 table_hash;
	bool is_public;		/* Anyone can read the file. */
};

typedef VECTOR(struct source) source_list;

u64 stamp_of(const struct stat *status);

/* A list that is missing or damaged gives what can be read of it. */
void read_sources(source_list *sources, const char *directory);
bool write_sources(const source_list *sources, const char *directory, struct problem *problem);
void free_sources(source_list *sources);

#endif
