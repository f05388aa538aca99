/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The commands.  Each gets its own name as its first argument, and returns the exit status. */
#ifndef COMMANDS_COMMANDS_H
#define COMMANDS_COMMANDS_H

#include <argp.h>

#include "commands/batch.h"

int command_add(int argc, char **argv);
int command_cache(int argc, char **argv);
int command_check(int argc, char **argv);
int command_lend(int argc, char **argv);
int command_record(int argc, char **argv);
int command_status(int argc, char **argv);

/* What add, cache and check have in common.  It is their first child, and its input is a batch. */
extern const struct argp_child batch_options[];

/* Keys of options that have no letter. */
enum {
	OPTION_JIT = 0x100, OPTION_JSON, OPTION_MEMORY_LIMIT, OPTION_MIN_COVERAGE, OPTION_NAMES, OPTION_NO_LIBRARIES,
	OPTION_OFF_CPU, OPTION_ROOT, OPTION_STORE, OPTION_TIME_LIMIT,
};

#define MAX_JOBS 1024

/* Exits unless TEXT is such a number.  LEAST is above 0. */
long parse_number(struct argp_state *state, const char *option, const char *text, long least, long most);

/* The value of --pid.  Exits unless all those processes exist. */
void add_subjects(struct argp_state *state, const char *value);

/* Rounded down, so that only all of it is 100.00. */
static inline double shown_percentage(double percentage)
{
	return (long)(percentage * 100) / 100.0;
}

#endif
