// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl cache: the command line, and what is done and said for each file. */
#include <errno.h>
#include <error.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/left-out.h"
#include "commands/sources.h"
#include "commands/wanted.h"
#include "elf/intact.h"
#include "store/claims.h"
#include "store/facts.h"
#include "store/key.h"
#include "store/stamp.h"
#include "store/update.h"
#include "util/allocate.h"
#include "util/hash.h"
#include "util/printable.h"
#include "util/root.h"

/* Above any number of bytes that a table covers. */
#define MERIT_OF_ROOT (1ULL << 63)

static char *root;
static const char *store = SFRAME_STORE_DIRECTORY;
static bool verbose, no_libraries;
static VECTOR(pid_t) pids;
static struct update update;

/* Of the tables that this run has stored. */
static struct sources total;
static pthread_mutex_t total_lock = PTHREAD_MUTEX_INITIALIZER;

static void report_result(struct report *report, const struct source *source, const char *result,
			  const char *text)
{
	if (text)
		fprintf(report->text, "%s: %s\n", report->name, text);
	json_set_string(report->json, "result", result);
	if (wants_table(source)) {
		char *path = format_string("%s/%s", store, source->name);

		json_set_string(report->json, "table", path);
		free(path);
	}
}

/* A whole system has too many files to name those that need nothing. */
static void report_no_change(struct report *report, const struct source *source, const struct file *file)
{
	const char *text = source->kind == NEEDS_NONE ? "its own table is right" : "its stored table is current";

	report_result(report, source, source->kind == NEEDS_NONE ? "not-needed" : "unchanged",
		      file->is_argument ? text : NULL);
}

/* An argument that cannot have a table is read again, for the error to say why. */
static bool is_up_to_date(const struct file *file, struct report *report)
{
	const struct source *source = find_known(&update, file);
	struct stat status;

	if (stat(file->names->path, &status))
		return false;
	if (!file->is_argument && was_noted(fact_of_other_file(&status))) {
		if (update.scope.is_system)
			note_fact(fact_of_other_file(&status));
		report->passed_over = true;
		return true;
	}
	if (!source || source->kind == UNREADABLE || source->stamp != stamp_of(&status) ||
	    (source->kind == LEFT_OUT && file->is_argument) || (wants_table(source) && claim_is_disputed(source)))
		return false;

	add_source(&update, source, file);
	if (source->kind == LEFT_OUT) {
		note_omission(source->cause, file->names->path);
		report->passed_over = true;
	} else {
		report_no_change(report, source, file);
	}
	return true;
}

static void leave_out(const struct file *file, const struct object *object, enum omission cause)
{
	const struct source source = { .kind = LEFT_OUT, .cause = cause, .stamp = stamp_of(&object->status) };

	add_source(&update, &source, file);
	if (!file->is_argument)
		note_omission(cause, file->names->path);
}

/* A fault may pass, so the file stays on the list.  A run that did not ask for it says nothing new. */
static void keep_trying(const struct file *file, const struct object *object, struct report *report)
{
	const struct source source = { .kind = UNREADABLE, .stamp = stamp_of(&object->status) };
	const struct source *before = find_known(&update, file);

	if (!means_gone(file->names->error))
		add_source(&update, &source, file);
	report->passed_over = before && before->kind == UNREADABLE && before->stamp == source.stamp &&
			      !is_under_argument(&update.scope, file->names->path);
}

static void not_read(const struct file *file, const struct object *object, bool is_open, struct report *report)
{
	if (!object->problem->not_for_us)
		keep_trying(file, object, report);
	else if (is_open && !find_segment(object, PT_GNU_SFRAME))
		leave_out(file, object, OMIT_NO_EH_FRAME);
	else if (is_foreign_program(object))
		leave_out(file, object, OMIT_ARCHITECTURE);
	else if (update.scope.is_system)
		note_fact(fact_of_other_file(&object->status));
}

static bool store_table(struct source *source, const struct file *file, const struct object *object,
			const struct new_table *table)
{
	size_t size = table_size(table);
	u8 *bytes = allocated(malloc(size));
	bool ok;

	place_table(table, source->address, bytes);
	source->path = (char *)path_in_root(root, file->names->path);
	source->table_hash = hash_bytes(SFRAME_HASH_START, bytes, size);
	/* A user's copy has no say in what root's copy runs with. */
	source->merit = table->covered_bytes | (object->status.st_uid ? 0 : MERIT_OF_ROOT);

	/* Listed even so: the next run finds the table missing, or the other build gone. */
	ok = offer_table(source, bytes, size, object->problem);
	add_source(&update, source, file);
	free(bytes);
	return ok;
}

static void report_stored(struct report *report, const struct source *source, const struct file *file,
			  const struct sources *sources)
{
	report_result(report, source, "stored",
		      source->kind == LACKS_TABLE ? "stored a table" : "stored a table to replace its own");
	report_sources(file->is_argument || verbose ? report->text : NULL, report->json, sources);

	pthread_mutex_lock(&total_lock);
	for (size_t i = 0; i < NR_SOURCES; i++)
		total.bytes[i] += sources->bytes[i];
	total.none += sources->none;
	pthread_mutex_unlock(&total_lock);
}

/* Any library can be called through libffi, but only for this one is that worth a second table. */
static bool needs_saves(const struct file *file, const struct object *object)
{
	return object->arch->ffi_needs_saves && !strcmp(basename(file->names->path), "libc.so.6");
}

static bool cache_file(const struct file *file, const struct unwind_info *info, struct report *report)
{
	const struct object *object = info->object;
	struct source source = { .stamp = stamp_of(&object->status), .kind = NEEDS_NONE };
	struct new_table table;
	struct sframe_key key;
	enum omission cause;
	struct audit own;
	bool is_audited = audit_table(&own, info, NULL), ok = false;

	audit_free(&own);
	if (!is_audited || !object_is_intact(object)) {
		keep_trying(file, object, report);
		return false;
	}
	if (audit_is_clean(&own) && !own.extensible && !needs_saves(file, object)) {
		add_source(&update, &source, file);
		report_no_change(report, &source, file);
		return true;
	}

	cause = find_key_or_omission(&key, object);
	if (cause) {
		leave_out(file, object, cause);
		return false;
	}
	sframe_key_name(&key, source.name);
	source.kind = find_segment(object, PT_GNU_SFRAME) ? HAS_POOR_TABLE : LACKS_TABLE;
	source.address = sframe_key_address(&key);
	source.frames_hash = unwind_info_hash(info);

	if (encode_table(&table, info, own.defect[0] ? NULL : &own.table, TABLE_PAGED) && object_is_intact(object))
		ok = store_table(&source, file, object, &table);
	else
		keep_trying(file, object, report);
	free_table(&table);
	if (ok)
		report_stored(report, &source, file, &table.sources);
	report->flagged = ok;
	return ok;
}

static void complain_of_store(const struct problem *problem)
{
	char *shown = printable(update.directory);

	error(0, 0, "%s: %s", shown, problem->text);
	free(shown);
}

static bool finish(struct batch *batch, json_object *document)
{
	struct problem problem = { 0 };
	size_t nr_pruned = 0;
	bool ok = finish_update(&update, &nr_pruned, &problem);

	if (!ok)
		complain_of_store(&problem);
	json_set_number(document, "pruned", nr_pruned);
	if (batch->json) {
		report_sources(NULL, document, &total);
		add_omissions(document);
	} else {
		if (nr_pruned)
			printf("%zu tables pruned\n", nr_pruned);
		if (update.files.has_directory && batch->nr_flagged) {
			puts("in all the files whose tables were stored:");
			report_sources(stdout, NULL, &total);
		}
		print_omissions(verbose || !update.files.has_directory);
	}
	return ok;
}

static void set_root(struct argp_state *state, const char *directory)
{
	struct stat status;

	free(root);
	root = realpath(directory, NULL);
	if (!root || stat(root, &status) || !S_ISDIR(status.st_mode))
		argp_error(state, "--root takes a directory that exists");
	else if (!strcmp(root, "/"))
		*root = '\0';
}

/* The loader takes the same name from a tunable, which ends at a colon. */
static void set_store(struct argp_state *state, const char *directory)
{
	static char path[SFRAME_USER_STORE_SIZE];
	char *here = *directory == '/' ? NULL : getcwd(NULL, 0);
	const size_t length = snprintf(path, sizeof(path), "%s%s%s" SFRAME_STORE_VERSION, here ?: "", here ? "/" : "", directory);

	free(here);
	if (length >= sizeof(path) || strchr(path, ':'))
		argp_error(state, "--store takes a path of up to %zu bytes, without a colon",
			   sizeof(path) - sizeof(SFRAME_STORE_VERSION));
	store = path;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->input;
		return 0;
	case 'p':
		for (const char *pid; (pid = strsep(&value, ","));)
			*vector_add(&pids) = parse_number(state, "--pid", pid, 1, INT_MAX);
		return 0;
	case 'v':
		verbose = true;
		return 0;
	case OPTION_NO_LIBRARIES:
		no_libraries = true;
		return 0;
	case OPTION_ROOT:
		set_root(state, value);
		return 0;
	case OPTION_STORE:
		set_store(state, value);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* Return the number of errors. */
static size_t choose_files(char **arguments)
{
	size_t nr_failed = find_scope(&update.scope, root, *arguments || pids.count ? arguments : NULL);

	if (!no_libraries)
		want_libraries(&update.scope);
	vector_for_each(pid, &pids)
		nr_failed += want_mapped_files(&update.scope, *pid);
	return nr_failed;
}

int command_cache(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "no-libraries", OPTION_NO_LIBRARIES, NULL, 0, "Leave out the libraries that a named program needs", 0 },
		{ "pid", 'p', "PID[,PID...]", 0, "Cover the files that these processes have mapped", 0 },
		{ "root", OPTION_ROOT, "DIR", 0, "Work on the system whose root is DIR", 0 },
		{ "store", OPTION_STORE, "DIR", 0, "Fill a user's own store, for the tunable glibc.rtld.sframe_store", 0 },
		{ "verbose", 'v', NULL, 0, "Name the programs and libraries that are left out", 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .children = batch_options,
		.args_doc = "[FILE|DIR...]",
		.doc = "Store SFrame tables for programs and libraries, where ld.so finds them, and leave "
		       "the files as they are.  A program brings along the libraries that it needs.  "
		       "With no argument and no process, cover the whole system.\v"
		       "Tables whose files have gone are removed.  The exit status is 0, or 2 if a file "
		       "could not be given one.",
	};
	struct batch batch = {
		.work = cache_file, .is_done = is_up_to_date, .not_read = not_read, .finish = finish,
		.needs_no_argument = true, .total_has_errors = true,
	};
	struct problem problem = { 0 };
	char *directory;
	int first;

	root = allocated(strdup(""));
	argp_parse(&argp, argc, argv, 0, &first, &batch);
	directory = resolve_in_root(root, store);
	if (!directory)
		error(EXIT_TROUBLE, errno, "cannot find %s", printable(store));

	update.directory = directory;
	batch.nr_failed = choose_files(argv + first);
	if (begin_update(&update, &problem)) {
		run_batch(&batch, &update.files, "stored");
	} else {
		complain_of_store(&problem);
		batch.nr_failed++;
	}
	free_update(&update);
	free_omissions();
	free(pids.items);
	free(directory);
	free(root);
	return batch.nr_failed ? EXIT_TROUBLE : EXIT_FINE;
}
