/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Each wait of a recording also takes its signals, and passes them on to its command. */
#ifndef PROFILE_SIGNALS_H
#define PROFILE_SIGNALS_H

#include "lend/command.h"

struct signals {
	int fd;			/* From catch_signals(). */
	struct command command;	/* Its pid is 0 again once it has ended. */
	int wait_status;

	bool is_over;		/* The command has ended, or a signal has come. */
	int last;		/* That signal, or 0. */
	double last_time;
};

/* Wait for FD, which can be -1, for a signal or a child, or until DUE.  Return whether FD can be read. */
bool wait_for(struct signals *signals, int fd, double due);

/* Has a signal come to end the work that BEGAN then?  One in its first second was meant for the work before. */
static inline bool is_interrupted(const struct signals *signals, double began)
{
	return signals->last && signals->last_time > began + 1;
}

#endif
