/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The lender's command, which is to run, get signals and end as it would without the lender. */
#ifndef LEND_COMMAND_H
#define LEND_COMMAND_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "util/problem.h"

struct command {
	char **words;
	pid_t pid;		/* Once it has started. */

	/* What it is to inherit. */
	sigset_t mask;
	struct sigaction child_action;
	struct rlimit descriptors;
};

/* Return a signalfd for all that the lender deals with, or -1.  Call this before changing any limit. */
int catch_signals(struct command *command, struct problem *problem);

bool start_command(struct command *command);

/* Start its process, which maps the files that it names and then waits.  Return a descriptor for its release, or -1. */
int hold_command(struct command *command, struct problem *problem);
void release_command(int hold, bool is_to_run);

void pass_on_signal(const struct command *command, const struct signalfd_siginfo *info);

/* Return the exit status in WAIT_STATUS, or die of its signal: only that stops a shell's loop. */
int end_as(int wait_status);

#endif
