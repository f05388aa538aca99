/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The processes of a recording and their mappings of code, as perf's events tell them. */
#ifndef PROFILE_SPACES_H
#define PROFILE_SPACES_H

#include "profile/objects.h"
#include "profile/stream.h"

#define PROCESS_NAME_SIZE 16

struct file_mapping {
	struct range range;
	u64 offset;
	struct code_object *file;
	bool was_looked_at;
};

struct space {
	pid_t pid, parent;
	u32 nr_threads;		/* 0 unless its birth has been seen. */
	char name[PROCESS_NAME_SIZE];
	VECTOR(struct file_mapping) mappings;	/* In order.  All other code counts as generated. */
	bool has_left_program;	/* By exec or exit.  Its user clears this. */

	/* For the users of a space.  All are zero again after fork and exec, and the first after a change of name. */
	u32 root;
	struct code_object *generated;
	bool was_sampled, has_names_mapping;
};

struct spaces {
	struct code_objects *objects;
	void *by_pid;
	struct space *last;
};

/* This makes an empty one if need be. */
struct space *find_space(struct spaces *spaces, pid_t pid);

/* Follow an event that is no sample. */
void update_spaces(struct spaces *spaces, const struct event *event);

void free_spaces(struct spaces *spaces);

bool has_file_in(const struct space *space, u64 start, u64 end);

/* Return the ELF file that *ADDR lies in, and make *ADDR an offset into it; or return NULL. */
struct code_object *find_file_code(struct spaces *spaces, struct space *space, u64 *addr);

#endif
