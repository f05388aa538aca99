/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What "sframectl status" has found to be amiss, and what to do about it. */
#ifndef COMMANDS_DIAGNOSIS_H
#define COMMANDS_DIAGNOSIS_H

#include "commands/json.h"

struct diagnosis {
	const char *cause;	/* A word for programs; NULL if nothing is amiss. */
	char why[1024];
	const char *advice;	/* NULL if there is nothing to do. */
	char command[128];	/* If one command does it.  It never has a name from a user's file. */
	const char *command_does;	/* The advice, without any other ways that it names. */
};

/* All three return true.  The first leaves nothing to do. */
bool diagnose(struct diagnosis *found, const char *cause, const char *why, ...) __attribute__((format(printf, 3, 4)));
bool advise(struct diagnosis *found, const char *advice);
bool advise_command(struct diagnosis *found, const char *advice, const char *command, ...)
	__attribute__((format(printf, 3, 4)));

void print_advice(const struct diagnosis *found);
void add_advice(const struct diagnosis *found, json_object *record);
void add_diagnosis(const struct diagnosis *found, json_object *record);

#endif
