/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Find which of a process's mappings its sampled stacks ended in, why, and what would help. */
#ifndef COMMANDS_CUTS_H
#define COMMANDS_CUTS_H

#include "commands/findings.h"
#include "process/watch.h"

/* The mappings have been diagnosed.  EARLIER is the process as it was before the sampling.  This sorts WATCH. */
void find_cuts(struct findings *findings, struct watch *watch, const struct process *earlier);

#endif
