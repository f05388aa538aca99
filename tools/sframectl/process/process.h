/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What /proc says about a process's code and its registrations. */
#ifndef PROCESS_PROCESS_H
#define PROCESS_PROCESS_H

#include <stdint.h>
#include <sys/types.h>

#include "util/problem.h"
#include "util/vector.h"

enum registration { NOT_REGISTERED, REGISTERED, REGISTERED_BAD, LENT };

struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	char *path;		/* As in /proc/PID/maps; empty if there is none. */
	bool is_executable, is_shared;
	enum registration registration;
	uint64_t held_size;		/* Of its table, if that is from the store. */
	const struct mapping *text_of;		/* One of the file whose text this has replaced. */
};

struct process {
	pid_t pid;
	pid_t group;		/* The same, unless PID names a thread. */
	pid_t thread;		/* One that is alive. */
	VECTOR(struct mapping) mappings;	/* The executable ones. */
	VECTOR(struct mapping) files;		/* Those of files, executable or not. */
	uint64_t entry_point, loader_base;	/* The second is 0 if it has no interpreter. */
	double start_time;			/* In seconds since 1970. */
	pid_t lender;				/* One that covers it.  Whoever needs this fills it in. */
	bool kernel_has_call, sysctl_on;
	bool kernel_has_module;			/* Instead of the call, loaded or not. */
	bool is_32_bit, was_offered_call, tunable_off, has_seccomp_filter;
};

/* Free it whether or not this succeeds. */
bool process_read(struct process *process, pid_t pid, struct problem *problem);
void process_free(struct process *process);

/* Return NULL if no executable mapping holds ADDR. */
struct mapping *find_mapping(const struct process *process, uint64_t addr);

/* The same for the mappings of files. */
const struct mapping *find_file_mapping(const struct process *process, uint64_t addr);

typedef VECTOR(pid_t) thread_list;

/* On failure, errno says why. */
bool list_threads(pid_t pid, thread_list *threads);

/* Go through a process's mappings, as a THREAD of it that is alive has them.  On failure, errno says why. */
typedef void mapping_visitor(pid_t thread, const struct mapping *mapping, void *context);
bool visit_mappings(pid_t pid, mapping_visitor *visit, void *context);

/* Some memory has a path in /proc/PID/maps, and yet is no file. */
bool is_of_file(const struct mapping *mapping);
bool is_of_memfd(const struct mapping *mapping);

/* Could both be parts of what was one mapping? */
static inline bool is_hole_between(const struct mapping *file, const struct mapping *next)
{
	return !strcmp(file->path, next->path) && next->start - file->start == next->offset - file->offset;
}

/* A path that leads us to MAPPING's file, or NULL if it has been deleted or replaced. */
char *mapped_file(const struct process *process, const struct mapping *mapping);

/* The same, but for the privileged it also leads to such a file, and to a memfd. */
char *mapped_contents(const struct process *process, const struct mapping *mapping);

/* Does the name of one of its files match the shell's PATTERN? */
bool maps_file(const struct process *process, const char *pattern);

static inline bool can_use_tables(const struct process *process)
{
	return (process->kernel_has_call || (process->kernel_has_module && process->lender)) && process->sysctl_on &&
	       !process->is_32_bit;
}

/* Is its table from the store, or lent?  Then sframectl cannot make a better one. */
static inline bool has_made_table(const struct mapping *mapping)
{
	return mapping->registration == LENT || mapping->held_size;
}

bool read_thread_name(pid_t thread, char *name, size_t size);

/* For the signals below 32. */
bool catches_signal(pid_t pid, int number);

/* The id that it has in its own pid namespace. */
pid_t innermost_pid(pid_t pid);

/* These return 0 if there is none. */
double start_time_of(pid_t pid);
pid_t process_of_thread(pid_t thread);
pid_t parent_of(pid_t pid);

/* Follow no more parents than this: reused ids could make a loop. */
#define MAX_ANCESTORS 1024

bool is_or_descends_from(pid_t pid, pid_t thread);

#endif
