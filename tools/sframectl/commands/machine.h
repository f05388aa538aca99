/* SPDX-License-Identifier: GPL-3.0-or-later */
/* "sframectl status" without a process: is this machine set up for complete stacks? */
#ifndef COMMANDS_MACHINE_H
#define COMMANDS_MACHINE_H

#include "commands/json.h"
#include "process/process.h"

/* SELF is our own process, and DOCUMENT is NULL for text.  Return whether there is something to do. */
bool report_machine(const struct process *self, json_object *document);

#endif
