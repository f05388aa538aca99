// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl status. */
#include <error.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/cuts.h"
#include "commands/machine.h"
#include "commands/report.h"
#include "process/lenders.h"
#include "process/remapped.h"
#include "util/allocate.h"

#define LONGEST_SAMPLING 3600

struct request {
	pid_t pid;
	double seconds;
	bool json, verbose;
};

/* Not being allowed to sample is no error: the rest of the report stands. */
static void examine(struct findings *findings, struct process *before, struct process *after, double seconds)
{
	struct process *process = before;
	struct problem ignored = { 0 };
	struct watch watch = { 0 };

	before->lender = find_lender(before->group);
	findings->was_sampled = seconds && can_use_tables(before) &&
				watch_process(&watch, before->group, seconds, &findings->not_sampled);

	/* Sampling has made the kernel read tables, and a JVM make them.  But the process may have ended. */
	if (findings->was_sampled && process_read(after, before->pid, &ignored))
		process = after;
	findings->process = process;
	process->lender = before->lender;
	find_remapped_text(process);

	diagnose_process(process, &findings->of_process);
	vector_for_each(mapping, &process->mappings) {
		struct finding *finding = vector_add(&findings->of_mappings);

		*finding = (struct finding){ .mapping = mapping };
		if (mapping->registration != LENT)
			diagnose_mapping(process, mapping, &finding->diagnosis);
	}
	if (findings->was_sampled)
		find_cuts(findings, &watch, before);
	free(watch.walks.items);
}

/* DOCUMENT is NULL for text.  Return whether there is something to do. */
static bool report_process(struct process *process, const struct request *request, json_object *document)
{
	struct findings findings = { 0 };
	struct process later = { 0 };
	bool to_do;

	examine(&findings, process, &later, request->seconds);
	to_do = has_something_to_do(&findings);
	if (document)
		add_findings(&findings, document);
	else
		print_findings(&findings, request->verbose);

	vector_for_each(finding, &findings.of_mappings)
		for (size_t end = 0; end < NR_ENDS; end++)
			free(finding->cuts[end].function);
	free(findings.of_mappings.items);
	process_free(&later);
	return to_do;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	char *end;
	long pid;

	switch (key) {
	case OPTION_JSON:
		request->json = true;
		return 0;
	case 's':
		request->seconds = strtod(value, &end);
		if (end == value || *end || !(request->seconds >= 0 && request->seconds <= LONGEST_SAMPLING))
			argp_error(state, "--sample takes seconds, from 0 to %d", LONGEST_SAMPLING);
		return 0;
	case 'v':
		request->verbose = true;
		return 0;
	case ARGP_KEY_ARG:
		pid = strtol(value, &end, 10);
		if (request->pid || *end || pid < 1 || pid > INT_MAX)
			argp_error(state, "give one process id, as a number");
		request->pid = pid;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int command_status(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "json", OPTION_JSON, NULL, 0, "Report in JSON", 0 },
		{ "sample", 's', "SECONDS", 0, "Sample its stacks for this long (default 1; 0 for not at all)", 0 },
		{ "verbose", 'v', NULL, 0, "Also list each of its mappings of code", 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .args_doc = "[PID]",
		.doc = "Without a process, check that this machine is set up for complete stacks.  With one, "
		       "say which of its code lacks a table, why, and what to do.  "
		       "As root, also sample its stacks, and say where they are cut.\v"
		       "The exit status is 0 if there is nothing to do, 1 if there is, and 2 if the "
		       "process cannot be examined.",
	};
	struct request request = { .seconds = 1 };
	struct problem problem = { 0 };
	struct process process;
	int status = EXIT_TROUBLE;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	if (process_read(&process, request.pid ?: getpid(), &problem)) {
		json_object *document = request.json ? json_record() : NULL;
		bool to_do = request.pid ? report_process(&process, &request, document) : report_machine(&process, document);

		status = to_do ? EXIT_FINDINGS : EXIT_FINE;
		if (document)
			json_print(document);
		json_object_put(document);
	} else {
		error(0, 0, "process %d: %s", process.pid, problem.text);
	}
	process_free(&process);
	return status;
}
