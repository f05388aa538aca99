/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The programs and libraries that the store cannot serve, or not for all their users, and why. */
#ifndef STORE_OMISSIONS_H
#define STORE_OMISSIONS_H

#include "elf/object.h"
#include "util/files.h"

enum omission {
	NOT_OMITTED,
	OMIT_NO_BUILD_ID,
	OMIT_STATIC,
	OMIT_MUSL,
	OMIT_NO_EH_FRAME,
	OMIT_ARCHITECTURE,

	/* These have a table, which some who can read the file may be unable to read. */
	OMIT_INEXPRESSIBLE_ACCESS,
	OMIT_REFUSED_ACCESS,

	NR_OMISSIONS
};

bool is_static(const struct object *object);

/* Is it glibc's ld.so that loads the object? */
bool is_for_our_loader(const struct object *object);

/* Fill in KEY, or else decline the object and say why ld.so would never look for its table. */
struct sframe_key;
enum omission find_key_or_omission(struct sframe_key *key, const struct object *object);

/* For a file that object_open() declined: is it a program or a library all the same? */
bool is_foreign_program(const struct object *object);

/* Can be called in several threads. */
void note_omission(enum omission cause, const char *path);

/* The printable names that were noted for CAUSE, sorted. */
const path_list *omitted_files(enum omission cause);

void free_omissions(void);

#endif
