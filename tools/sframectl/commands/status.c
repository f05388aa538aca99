// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl status. */
#include <error.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/cuts.h"
#include "commands/diagnose.h"
#include "commands/machine.h"
#include "process/remapped.h"
#include "util/allocate.h"
#include "util/printable.h"

#define LONGEST_SAMPLING 3600

static void report_origin(const struct mapping *mapping, const char *held_table, FILE *text, json_object *record)
{
	if (mapping->text_of) {
		char *path = printable(mapping->text_of->path);

		fprintf(text, "    text of %s, mapped again\n", path);
		json_set_string(record, "text_of", path);
		free(path);
	}
	if (mapping->stored_table || *held_table) {
		char *path = printable(*held_table ? held_table : mapping->stored_table->path);

		fprintf(text, "    table from %s\n", path);
		json_set_string(record, "stored_table", path);
		free(path);
	}
}

/* Not being allowed to sample is no error: the rest of the report stands. */
static bool report_stacks(const struct process *process, double seconds, FILE *text,
			  json_object *document, json_object *records)
{
	struct problem problem = { 0 };
	struct watch watch = { 0 };
	bool to_do = false;

	if (!seconds || !process->kernel_has_call || !process->sysctl_on || process->is_32_bit)
		return false;
	if (watch_process(&watch, process->group, seconds, &problem)) {
		to_do = report_cuts(process, &watch, text, document, records);
	} else {
		fprintf(text, "stacks: not sampled: %s\n", problem.text);
		json_set_string(document, "not_sampled", problem.text);
	}
	free(watch.walks.items);
	return to_do;
}

static bool report_mapping(const struct process *process, const struct mapping *mapping, FILE *text,
			   json_object *record)
{
	bool registered = mapping->registration != NOT_REGISTERED, lent = mapping->registration == LENT;
	struct mapping_diagnosis result = { 0 };
	bool has_cause = !lent && diagnose_mapping(process, mapping, &result);
	char *path = printable(mapping->path);

	fprintf(text, "%" PRIx64 "-%" PRIx64 " %-14s %s\n", mapping->start, mapping->end,
		lent ? "lent" : registered ? "registered" : "not registered", *path ? path : "(anonymous)");
	json_set_address(record, "start", mapping->start);
	json_set_address(record, "end", mapping->end);
	json_set_string(record, "path", path);
	json_set(record, "registered", json_object_new_boolean(registered));
	if (lent)
		json_set(record, "lent", json_object_new_boolean(true));
	free(path);

	report_origin(mapping, result.held_table, text, record);
	if (has_cause)
		report_diagnosis(&result.found, text, record);
	return has_cause && result.found.advice;
}

/* This and the two above return whether there is something to do. */
static bool report_process(struct process *process, double seconds, FILE *text, json_object *document)
{
	struct diagnosis found;
	bool to_do = diagnose_process(process, &found);
	json_object *records;

	json_set_number(document, "pid", process->pid);
	if (to_do) {
		fprintf(text, "process %d: its stacks are walked without tables\n", process->pid);
		report_diagnosis(&found, text, document);
	}

	find_remapped_text(process);
	records = json_add_array(document, "mappings");
	vector_for_each(mapping, &process->mappings)
		to_do |= report_mapping(process, mapping, text, json_append(records, json_record()));
	return report_stacks(process, seconds, text, document, records) || to_do;
}

struct request {
	pid_t pid;
	double seconds;
	bool json;
};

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
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .args_doc = "[PID]",
		.doc = "Without a process, check that this machine is set up for complete stacks.  With one, "
		       "say which of its code has a registered table, why the rest has none, "
		       "and what to do.  As root, also sample its stacks, and say where they are cut.\v"
		       "The exit status is 0 if there is nothing to do, 1 if there is, and 2 if the "
		       "process cannot be examined.",
	};
	struct request request = { .seconds = 1 };
	struct problem problem = { 0 };
	struct process process;
	int status = EXIT_TROUBLE;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	if (process_read(&process, request.pid ?: getpid(), &problem)) {
		json_object *document = json_record();
		char *text;
		size_t size;
		FILE *stream = allocated(open_memstream(&text, &size));
		bool to_do = request.pid ? report_process(&process, request.seconds, stream, document) :
					   report_machine(&process, stream, document);

		status = to_do ? EXIT_FINDINGS : EXIT_FINE;
		fclose(stream);
		if (request.json)
			json_print(document);
		else
			fputs(text, stdout);
		json_object_put(document);
		free(text);
	} else {
		error(0, 0, "process %d: %s", process.pid, problem.text);
	}
	process_free(&process);
	return status;
}
