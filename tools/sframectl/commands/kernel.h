/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Why the kernel takes no tables, by either way. */
#ifndef COMMANDS_KERNEL_H
#define COMMANDS_KERNEL_H

#include "commands/diagnosis.h"
#include "process/process.h"

/* Return false if it has the system call, or a module that it will load. */
bool diagnose_kernel(const struct process *process, struct diagnosis *found);

#endif
