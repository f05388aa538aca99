/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The processes that perf is to attach to.  It follows the children that they have later. */
#ifndef PROFILE_TARGETS_H
#define PROFILE_TARGETS_H

#include "process/process.h"

/* Make TARGETS the lender's subjects, with all their descendants but this process and its own. */
void list_targets(thread_list *targets);

/* Return whether any has ended. */
bool drop_ended_targets(thread_list *targets);

/* With commas between. */
char *join_targets(const thread_list *targets);

#endif
