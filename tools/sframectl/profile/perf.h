/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Run perf between two pipes. */
#ifndef PROFILE_PERF_H
#define PROFILE_PERF_H

#include <sys/types.h>

#include "util/problem.h"

struct perf {
	pid_t pid;
	int input, output;
	int messages;		/* A memfd, which is shown only if it fails. */
};

/*
 * It gets no signal from the terminal, and ends when this process does.  With MAPS_KERNEL it
 * says where the kernel lies, for which it reads /proc/kallsyms up to three times.
 */
bool start_perf(struct perf *perf, const char *const *arguments, bool maps_kernel, struct problem *problem);

/* Have it hand over what it has, and with the second, end after that. */
void ping_perf(const struct perf *perf);
void stop_perf(const struct perf *perf);

/* Close its pipes, and wait for it. */
bool end_perf(struct perf *perf, struct problem *problem);

#endif
