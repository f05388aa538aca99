/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Say which of a process's mappings its sampled stacks ended in, and why. */
#ifndef COMMANDS_CUTS_H
#define COMMANDS_CUTS_H

#include "commands/json.h"
#include "process/process.h"
#include "process/watch.h"

/* RECORDS has a member for each mapping; DOCUMENT gets the totals.  Return whether there is something to do. */
bool report_cuts(const struct process *process, const struct watch *watch, FILE *text,
		 json_object *document, json_object *records);

#endif
