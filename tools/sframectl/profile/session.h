/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Run a lender, perf and perhaps a command, until the recording is to end. */
#ifndef PROFILE_SESSION_H
#define PROFILE_SESSION_H

#include "profile/lending.h"
#include "profile/namers.h"
#include "profile/perf.h"
#include "profile/recording.h"

struct session {
	/* The caller fills in these, and the command's words.  Any processes are the lender's subjects. */
	struct recording *recording;
	bool is_of_all, is_of_processes;
	unsigned int frequency;
	double seconds;		/* Can be INFINITY. */

	struct signals signals;
	struct side_lender lender;
	char *user_store;	/* NULL, or what stands in for the lender. */
	struct perf perf;
	struct namers namers;
	bool sees_kernel;
};

/* End the lender and the namers whether or not this succeeds.  The recording can have samples even after a failure. */
bool run_session(struct session *session, struct problem *problem);

/* Return its wait status.  Without one, a signal that has cut a duration short counts as our own death. */
int await_command(struct session *session);

#endif
