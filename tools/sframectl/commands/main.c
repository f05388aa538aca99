// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl: choose the command. */
#include <errno.h>
#include <error.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "commands/commands.h"
#include "elf/intact.h"
#include "lend/launcher.h"
#include "lend/subjects.h"
#include "util/allocate.h"

const char *argp_program_version = "sframectl " PACKAGE_VERSION;

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "add", command_add },
	{ "cache", command_cache },
	{ "check", command_check },
	{ "lend", command_lend },
	{ "record", command_record },
	{ "status", command_status },
};

long parse_number(struct argp_state *state, const char *option, const char *text, long least, long most)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number < least || number > most)
		argp_error(state, "%s takes a number from %ld to %ld", option, least, most);
	return number;
}

/* "sframectl status" reads a lender's command line, so it has to stay as it is. */
void add_subjects(struct argp_state *state, const char *value)
{
	char *list = allocated(strdup(value)), *rest = list;
	struct problem problem = { 0 };

	for (const char *pid; (pid = strsep(&rest, ","));)
		if (!add_subject(parse_number(state, "--pid", pid, 1, INT_MAX), &problem))
			error(EXIT_TROUBLE, 0, "%s", problem.text);
	free(list);
}

static error_t parse_batch_option(int key, char *value, struct argp_state *state)
{
	struct batch *batch = state->input;

	switch (key) {
	case 'j':
		batch->nr_threads = parse_number(state, "--jobs", value, 1, MAX_JOBS);
		return 0;
	case OPTION_JSON:
		batch->json = true;
		return 0;
	case ARGP_KEY_NO_ARGS:
		if (!batch->needs_no_argument)
			argp_error(state, "name a file or a directory");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp_child batch_options[] = {
	{ .argp = &(const struct argp){
		.options = (const struct argp_option[]){
			{ "jobs", 'j', "N", 0, "Work on N files at a time (default: one for each processor)", 0 },
			{ "json", OPTION_JSON, NULL, 0, "Report in JSON", 0 },
			{ 0 },
		},
		.parser = parse_batch_option,
	} },
	{ 0 },
};

static error_t parse_command(int key, char *value, struct argp_state *state)
{
	if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name a command: add, cache, check, lend, record or status");
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		char **argv = state->argv + state->next - 1, title[32];

		if (strcmp(value, commands[i].name))
			continue;
		snprintf(title, sizeof(title), "sframectl %s", value);
		argv[0] = title;
		*(int *)state->input = commands[i].run(state->argc - state->next + 1, argv);
		argv[0] = value;
		state->next = state->argc;
		return 0;
	}
	argp_error(state, "no command '%s'", value);
	return EINVAL;
}

int main(int argc, char **argv)
{
	static const struct argp argp = {
		.parser = parse_command,
		.args_doc = "COMMAND [ARG...]",
		.doc = "Make, check and explain the SFrame tables that the kernel walks stacks with.\v"
		       "Commands:\n"
		       "  record -p PID       profile a process or a command, and draw a flame graph\n"
		       "  add FILE|DIR...     give programs and libraries tables\n"
		       "  cache [FILE|DIR...] store such tables for ld.so, and leave the files alone\n"
		       "  check FILE|DIR...   validate tables, and hold them against the code\n"
		       "  lend [-- CMD...]    lend the kernel tables for all that is running\n"
		       "  status [PID]        check this machine, or say why a process's stacks are cut\n\n"
		       "Each has its own --help.  See also sframectl(1).",
	};
	int status = EXIT_TROUBLE;

	program_invocation_name = "sframectl";
	argp_err_exit_status = EXIT_TROUBLE;
	elf_version(EV_CURRENT);
	if (argc && !strcmp(argv[0], LAUNCHER_NAME))
		return run_launcher();

	survive_lost_pages();

	/* Past a limit on file size, get an error that can name the file. */
	signal(SIGXFSZ, SIG_IGN);

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &status);
	if (fflush(stdout) || ferror(stdout))
		error(EXIT_TROUBLE, errno, "cannot write the report");
	return status;
}
