/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Write the names of a process's functions to /tmp/perf-PID.map, where tracers look for them. */
#ifndef LEND_PERF_MAP_H
#define LEND_PERF_MAP_H

#include <sys/types.h>

#include "lend/message.h"
#include "runtimes/runtime.h"

/* That is /tmp, unless only our caller is to read them. */
extern const char *perf_map_directory;

/* What one job knows of it. */
struct perf_map {
	pid_t pid;
	uid_t owner;		/* Of the process's files in /proc, who may thus read its memory. */
	u64 salt;
	size_t nr_keys;		/* That the job has written. */
};

/* Has a job written the lines for the function or the code at START?  SALT is its runtime's. */
bool is_in_perf_map(u64 salt, u64 start);

/* In a job: add those of a parser's NAMES that are new, and send their keys to OUTPUT.  They need not be sound. */
bool write_perf_map(struct perf_map *map, const struct message *names, int output, struct problem *problem);

/* In the lender: take note of those. */
void remember_written(const struct message *keys);
void forget_written(void);

#endif
