/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find why a process, or a part of its code, is walked without a good table. */
#ifndef COMMANDS_DIAGNOSE_H
#define COMMANDS_DIAGNOSE_H

#include "commands/diagnosis.h"
#include "dl-sframe-format.h"
#include "process/process.h"

struct mapping_diagnosis {
	struct diagnosis found;

	/* With or without a cause: the path of a table that the kernel holds, if that is known. */
	char held_table[sizeof(SFRAME_STORE_DIRECTORY) + sframe_name_size];
};

/* These return true if they have found a cause.  The second includes the first, and diagnose_kernel(). */
bool diagnose_sysctl(const struct process *process, struct diagnosis *found);
bool diagnose_process(const struct process *process, struct diagnosis *found);
bool diagnose_mapping(const struct process *process, const struct mapping *mapping, struct mapping_diagnosis *result);

#endif
