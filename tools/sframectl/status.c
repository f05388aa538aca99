// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl status. */
#include <error.h>
#include <limits.h>
#include <stdlib.h>

#include "audit.h"
#include "commands.h"
#include "cuts.h"
#include "store.h"

/* A table straight from the assembler has a few stubs missing or wrong; that is not worth a word. */
#define GOOD_COVERAGE 99.0
#define FEW_BYTES 512
#define FEW_WRONG_BYTES 64

#define LONGEST_SAMPLING 3600

#define RUN_ADD "run 'sframectl add' on the file, or 'sframectl cache' to leave it as it is; " \
		"then restart the program"

struct diagnosis {
	const char *cause;	/* A word for programs. */
	char why[1024];
	const char *advice;	/* NULL if there is nothing to do. */
};

#define DIAGNOSE(diagnosis, word, what_to_do, ...) ({				\
	(diagnosis)->cause = word;						\
	(diagnosis)->advice = what_to_do;					\
	snprintf((diagnosis)->why, sizeof((diagnosis)->why), __VA_ARGS__);	\
	true;									\
})

/* These functions return true if they have found a cause. */
static bool diagnose_process(const struct process *process, struct diagnosis *found)
{
	if (!process->kernel_has_call)
		return DIAGNOSE(found, "kernel", "boot a kernel with CONFIG_STACKTRACE_SETUP",
				"this kernel does not have stacktrace_setup");
	if (!process->sysctl_on)
		return DIAGNOSE(found, "sysctl", "run 'sysctl kernel.stacktrace_setup=1'",
				"kernel.stacktrace_setup is 0, so no table is used");
	if (process->is_32_bit)
		return DIAGNOSE(found, "32-bit", "build it with -fno-omit-frame-pointer",
				"this is a 32-bit program");
	if (!process->was_offered_call)
		return DIAGNOSE(found, "not-offered", "restart the program",
				"kernel.stacktrace_setup was 0 when the program started");
	return false;
}

static bool diagnose_table(const struct audit *audit, struct diagnosis *found)
{
	if (!audit->has_table)
		return DIAGNOSE(found, "no-table", RUN_ADD, "the file has no table");
	if (audit->defect[0])
		return DIAGNOSE(found, "invalid-table", RUN_ADD, "the table is invalid: %s", audit->defect);
	return false;
}

static bool diagnose_quality(const struct object *object, const struct audit *audit,
			     struct diagnosis *found)
{
	const GElf_Shdr *text = find_section(object, ".text");

	if (audit->wrong > FEW_WRONG_BYTES ||
	    (audit->missing > FEW_BYTES && audit_coverage(audit) < GOOD_COVERAGE))
		return DIAGNOSE(found, "partial-table", RUN_ADD,
				"the table is right for only %.2f%% of the code",
				shown_percentage(audit_coverage(audit)));
	if (text && text->sh_size > 2 * audit->covered + FEW_BYTES)
		return DIAGNOSE(found, "no-cfi", "rebuild it with -fasynchronous-unwind-tables",
				"most of the code has neither a table entry nor .eh_frame");
	return false;
}

static bool diagnose_file(const char *path, bool registered, struct diagnosis *found)
{
	struct problem problem = { 0 };
	struct eh_frame frames = { 0 };
	bool explained = false;
	struct object object;
	struct audit audit;

	if (object_open(&object, path, &problem) && eh_frame_read(&frames, &object)) {
		audit_table(&audit, &object, &frames);
		explained = diagnose_table(&audit, found) ||
			    (registered && diagnose_quality(&object, &audit, found));
		audit_free(&audit);
	} else if (!registered && !find_segment(&object, PT_GNU_SFRAME)) {
		explained = DIAGNOSE(found, "unusable-file", problem.not_for_us ?
				     "rebuild it with -Wa,--gsframe or -fno-omit-frame-pointer" :
				     "make sure that the file is readable and whole", "%s", problem.text);
	}
	eh_frame_free(&frames);
	object_close(&object);
	return explained;
}

/* If either file has gone, the table was at least named for the code. */
static bool diagnose_stored(const struct process *process, const struct mapping *mapping,
			    struct diagnosis *found)
{
	char *path = mapped_file(process, mapping), *table = mapped_file(process, mapping->stored_table);
	bool is_bad = mapping->registration == REGISTERED_BAD;

	if (path && table) {
		struct problem problem = { 0 };
		struct object object;

		is_bad |= object_open(&object, path, &problem) && !stored_table_fits(table, &object);
		object_close(&object);
	}
	free(table);
	free(path);
	return is_bad && DIAGNOSE(found, "bad-stored-table", "run 'sframectl cache', and restart the program",
				  "the stored table is damaged, or is another file's");
}

static bool diagnose_loader(const struct process *process, struct diagnosis *found)
{
	if (process->tunable_off)
		return DIAGNOSE(found, "tunable", "restart the program without that tunable",
				"GLIBC_TUNABLES has glibc.rtld.sframe=0");
	if (process->has_seccomp_filter)
		return DIAGNOSE(found, "seccomp", "let the filter allow stacktrace_setup, or run "
				"'sysctl kernel.stacktrace_setup_unfiltered=1'; then restart the program",
				"the file has a table, but a seccomp filter may have denied the call");
	return DIAGNOSE(found, "loader", "use a glibc built with --enable-sframe-registration; "
			"with one, LD_DEBUG=sframe says more",
			"the file has a table, but whatever mapped it did not register it");
}

static bool diagnose_mapping(const struct process *process, const struct mapping *mapping,
			     struct diagnosis *found)
{
	bool registered = mapping->registration != NOT_REGISTERED;
	bool is_file = mapping->path[0] == '/' && strncmp(mapping->path, "/memfd:", 7);
	char *path = is_file ? mapped_file(process, mapping) : NULL;
	bool reachable = path, explained = path && diagnose_file(path, registered, found);

	free(path);
	if (explained)
		return true;
	if (mapping->registration == REGISTERED_BAD)
		return DIAGNOSE(found, "invalid-table", "correct the table's header",
				"the kernel found the table's header bad");
	if (registered)
		return false;

	if (!strncmp(mapping->path, "[uprobes", 8))
		return DIAGNOSE(found, "kernel-code", NULL, "the kernel walks through this without a table");
	if (!strcmp(mapping->path, "[vdso]"))
		return DIAGNOSE(found, "kernel-code", NULL, "the kernel gave it no table, or it was moved");
	if (!is_file)
		return DIAGNOSE(found, "generated", "have its generator keep frame pointers, or "
				"register a table through <sys/stacktrace.h>", "the code was made at run time");
	if (!reachable)
		return DIAGNOSE(found, "deleted", "restart the program",
				"the file was deleted or replaced after it was loaded");
	/* If the process as a whole is the cause, that has been said. */
	return diagnose_process(process, &(struct diagnosis){ 0 }) ?
	       DIAGNOSE(found, "process", NULL, "the file has a table; see above") :
	       diagnose_loader(process, found);
}

static void report_diagnosis(const struct diagnosis *found, FILE *text, json_object *record)
{
	fprintf(text, "    why: %s\n", found->why);
	json_set_string(record, "cause", found->cause);
	json_set_string(record, "why", found->why);
	if (found->advice) {
		fprintf(text, "    to do: %s\n", found->advice);
		json_set_string(record, "advice", found->advice);
	}
}

static void report_origin(const struct mapping *mapping, FILE *text, json_object *record)
{
	if (mapping->stored_table) {
		char *path = printable(mapping->stored_table->path);

		fprintf(text, "    table from %s\n", path);
		json_set_string(record, "stored_table", path);
		free(path);
	}
}

/* Not being allowed to sample is no error: the rest of the report stands. */
static void report_stacks(const struct process *process, double seconds, FILE *text,
			  json_object *document, json_object *records)
{
	struct problem problem = { 0 };
	struct watch watch = { 0 };

	if (!seconds || !process->kernel_has_call || !process->sysctl_on || process->is_32_bit)
		return;
	if (watch_process(&watch, process->group, seconds, &problem)) {
		report_cuts(process, &watch, text, document, records);
	} else {
		fprintf(text, "stacks: not sampled: %s\n", problem.text);
		json_set_string(document, "not_sampled", problem.text);
	}
	free(watch.walks.items);
}

/* Return whether there is something to do. */
static bool report_process(const struct process *process, double seconds, FILE *text,
			   json_object *document)
{
	struct diagnosis found;
	bool to_do = diagnose_process(process, &found);
	json_object *records;

	json_set_number(document, "pid", process->pid);
	if (to_do) {
		fprintf(text, "process %d: its stacks are walked without tables\n", process->pid);
		report_diagnosis(&found, text, document);
	}

	records = json_add_array(document, "mappings");
	vector_for_each(mapping, &process->mappings) {
		json_object *record = json_append(records, json_record());
		bool registered = mapping->registration != NOT_REGISTERED;
		char *path = printable(mapping->path);

		fprintf(text, "%" PRIx64 "-%" PRIx64 " %-14s %s\n", mapping->start, mapping->end,
			registered ? "registered" : "not registered", *path ? path : "(anonymous)");
		json_set_address(record, "start", mapping->start);
		json_set_address(record, "end", mapping->end);
		json_set_string(record, "path", path);
		json_set(record, "registered", json_object_new_boolean(registered));
		free(path);

		report_origin(mapping, text, record);
		if ((mapping->stored_table ? diagnose_stored : diagnose_mapping)(process, mapping, &found)) {
			report_diagnosis(&found, text, record);
			to_do |= found.advice != NULL;
		}
	}
	report_stacks(process, seconds, text, document, records);
	return to_do;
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
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "give a process id");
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
		.options = options, .parser = parse_option, .args_doc = "PID",
		.doc = "Say which of a process's code has a registered table, why the rest has none, "
		       "and what to do.  As root, also sample its stacks, and say where they are cut.\v"
		       "The exit status is 0 if there is nothing to do, 1 if there is, and 2 if the "
		       "process cannot be examined.",
	};
	struct request request = { .seconds = 1 };
	struct problem problem = { 0 };
	struct process process;
	int status = EXIT_TROUBLE;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	if (process_read(&process, request.pid, &problem)) {
		json_object *document = json_record();
		char *text;
		size_t size;
		FILE *stream = allocated(open_memstream(&text, &size));

		status = report_process(&process, request.seconds, stream, document) ?
			 EXIT_FINDINGS : EXIT_FINE;
		fclose(stream);
		if (request.json)
			json_print(document);
		else
			fputs(text, stdout);
		json_object_put(document);
		free(text);
	} else {
		error(0, 0, "process %d: %s", request.pid, problem.text);
	}
	process_free(&process);
	return status;
}
