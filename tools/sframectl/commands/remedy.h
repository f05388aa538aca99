/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Choose the way by which a file of a process can get a table.  All of these return true. */
#ifndef COMMANDS_REMEDY_H
#define COMMANDS_REMEDY_H

#include "commands/diagnosis.h"
#include "elf/object.h"
#include "process/process.h"

bool advise_lending(const struct process *process, const char *advice, struct diagnosis *found);
bool advise_caching(const struct process *process, struct diagnosis *found);

/* For code that no source has a rule for. */
bool advise_rebuilding(struct diagnosis *found);

/* FOUND says that OBJECT lacks a good table.  If the store cannot help, this adds why. */
bool advise_table(const struct process *process, const struct mapping *mapping, const struct object *object,
		  struct diagnosis *found);

#endif
