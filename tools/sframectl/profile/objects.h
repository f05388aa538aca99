/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the code of a profile lies in: files, the kernel, and the generated code of each process. */
#ifndef PROFILE_OBJECTS_H
#define PROFILE_OBJECTS_H

#include <sys/types.h>

#include "arch/arch.h"

enum code_kind { CODE_FILE, CODE_VDSO, CODE_KERNEL, CODE_GENERATED };

/* As perf's events tell a file: by a build id, or by its device and inode. */
struct file_identity {
	u8 bytes[24];
	bool is_build_id;
};

struct code_object {
	enum code_kind kind;
	u32 number;		/* In the list, from 1 on. */
	char *path;		/* As the process sees it. */
	struct file_identity identity;

	/* The file; or for generated code, the process's /tmp if it has one of its own.  Otherwise -1. */
	int fd;

	/* Of the process, for generated code.  The time is in seconds since 1970. */
	pid_t pid, inner_pid;
	uid_t user;
	double start_time;

	char *build_id;		/* In hexadecimal, once a namer has found one. */
};

struct code_objects {
	VECTOR(struct code_object *) list;
	void *files;		/* A tree of those that are. */
};

struct code_object *add_code_object(struct code_objects *objects, enum code_kind kind, const char *path);
struct code_object *find_file_object(struct code_objects *objects, const char *path, const struct file_identity *identity);
void free_code_objects(struct code_objects *objects);

/*
 * These look at the process, so they are best called while it lives.  They can leave the object
 * without a descriptor.  A file that turns out to be no ELF file gets the kind CODE_GENERATED.
 * LINEAGE has the process and then its ancestors, and ends with 0.  A process that has gone
 * counts as ours, and as started at GUESSED_START.
 */
void open_file_object(struct code_object *file, const pid_t *lineage, const struct range *mapping);
void open_generated_object(struct code_object *generated, pid_t pid, double guessed_start);

#endif
