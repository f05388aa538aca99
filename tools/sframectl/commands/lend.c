// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl lend: the command line. */
#include "commands/commands.h"
#include "lend/account.h"
#include "lend/lender.h"

#define LONGEST_SECONDS 86400
#define LEAST_MEGABYTES 64
#define MOST_MEGABYTES (1 << 20)

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct lending *request = state->input;

	switch (key) {
	case 'j':
		request->nr_jobs = parse_number(state, "--jobs", value, 1, MAX_JOBS);
		return 0;
	case OPTION_NAMES:
		request->wants_names = true;
		return 0;
	case 'p':
		add_subjects(state, value);
		return 0;
	case 'v':
		account_is_verbose = true;
		return 0;
	case OPTION_JIT:
		return 0;
	case OPTION_MEMORY_LIMIT:
		request->limits.bytes = (uint64_t)parse_number(state, "--memory-limit", value, LEAST_MEGABYTES,
							       MOST_MEGABYTES) << 20;
		return 0;
	case OPTION_TIME_LIMIT:
		request->limits.seconds = parse_number(state, "--time-limit", value, 1, LONGEST_SECONDS);
		return 0;
	case ARGP_KEY_ARGS:
		request->named = request->command = state->argv + state->next;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int command_lend(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "jit", OPTION_JIT, NULL, 0, "Has no effect, since generated code is always covered", 0 },
		{ "jobs", 'j', "N", 0, "Work on N files at a time (default: one for each processor, up to 8)", 0 },
		{ "memory-limit", OPTION_MEMORY_LIMIT, "MB", 0, "Give up a file that takes more (default 4096)", 0 },
		{ "names", OPTION_NAMES, NULL, 0, "Put interpreted and inlined functions into stacks", 0 },
		{ "pid", 'p', "PID[,PID...]", 0, "Cover only these processes and their descendants", 0 },
		{ "time-limit", OPTION_TIME_LIMIT, "SECONDS", 0, "Give up a file that takes longer (default 120)", 0 },
		{ "verbose", 'v', NULL, 0, "Name each file as it is covered, or found not to be", 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .args_doc = "[[--] COMMAND [ARG...]]",
		.doc = "Lend the kernel a table for all the code that any process runs, so that all tracers get "
		       "complete stacks.  Once the tables of what is running are in place, run COMMAND.  "
		       "Go on until that ends, or without one, until a signal.\v"
		       "The exit status is that of COMMAND, or 2 if lending cannot begin.",
	};
	struct lending request = default_lending();

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &request);
	return lend_tables(&request);
}
