/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Choose the way by which a file of a process can get a table.  All of these return true. */
#ifndef COMMANDS_REMEDY_H
#define COMMANDS_REMEDY_H

#include "commands/diagnosis.h"
#include "elf/object.h"
#include "process/process.h"

/* To a process that has a lender, the first says to wait for that. */
bool advise_lending(const struct process *process, const char *advice, struct diagnosis *found);
bool advise_caching(const struct process *process, struct diagnosis *found);

/* For code that no source has a rule for: in a file without unwind tables, in one with, and where CFI is of no use. */
bool advise_rebuilding(struct diagnosis *found);
bool advise_adding_cfi(struct diagnosis *found);
bool advise_frame_pointers(struct diagnosis *found);

/* For generated code without a table.  There is nothing to do if the process has what we could give it. */
bool advise_on_generated(const struct process *process, struct diagnosis *found);

/* FOUND says that OBJECT lacks a good table.  If the store cannot help, this adds why. */
bool advise_table(const struct process *process, const struct mapping *mapping, const struct object *object,
		  struct diagnosis *found);

#endif
