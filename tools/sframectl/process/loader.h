/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Whether a process's loader can take tables from this system's store. */
#ifndef PROCESS_LOADER_H
#define PROCESS_LOADER_H

#include "process/process.h"

enum loader_kind {
	LOADER_UNKNOWN,		/* Its file cannot be read. */
	LOADER_NONE,		/* The program is static. */
	LOADER_FOREIGN,		/* A stock glibc's, or that of another C library. */
	LOADER_OURS,
};

enum loader_kind find_loader_kind(const struct process *process);

/* True unless it is known that the process has another directory where we have the store. */
bool shares_our_store(const struct process *process);

/* Has the process made a call that registered something, beyond what exec registers? */
bool has_registered_library(const struct process *process);

#endif
