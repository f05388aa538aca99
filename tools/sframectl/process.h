/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What /proc says about a process's code and its registrations. */
#ifndef PROCESS_H
#define PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "util.h"

enum registration { NOT_REGISTERED, REGISTERED, REGISTERED_BAD };

/* An executable mapping, or one of a stored table. */
struct mapping {
	uint64_t start, end;
	char *path;		/* As in /proc/PID/maps; empty if there is none. */
	enum registration registration;
	const struct mapping *stored_table;	/* The mapping of its table, if that is from the store. */
};

struct process {
	pid_t pid;
	pid_t group;		/* The same, unless PID names a thread. */
	pid_t thread;		/* One that is alive. */
	VECTOR(struct mapping) mappings, stored_tables;
	bool kernel_has_call, sysctl_on;
	bool is_32_bit, was_offered_call, tunable_off, has_seccomp_filter;
};

/* Free it whether or not this succeeds. */
bool process_read(struct process *process, pid_t pid, struct problem *problem);
void process_free(struct process *process);

/* Return NULL if no executable mapping holds ADDR. */
struct mapping *find_mapping(const struct process *process, uint64_t addr);

/* A path that leads us to MAPPING's file, or NULL if it has been deleted or replaced. */
char *mapped_file(const struct process *process, const struct mapping *mapping);

#endif
