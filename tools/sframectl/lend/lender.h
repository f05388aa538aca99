/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Lend tables until a command ends, or a signal comes. */
#ifndef LEND_LENDER_H
#define LEND_LENDER_H

#include "lend/sandbox.h"

struct lending {
	char **command;		/* NULL if there is none. */
	char *const *named;	/* NULL, or words whose programs are to have their tables first. */
	unsigned int nr_jobs;
	struct limits limits;
	bool wants_names;
	bool is_generous;	/* One process can have all the time that its user is allowed. */

	/* -1, or a pipe that gets a byte once the first tables are in place, and is closed once all names are written. */
	int news;
};

struct lending default_lending(void);

/* Return the exit status, or die of the signal that has ended the command. */
int lend_tables(const struct lending *request);

#endif
