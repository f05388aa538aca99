// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl add. */
#include <errno.h>
#include <error.h>
#include <stdlib.h>

#include "commands/commands.h"
#include "commands/sources.h"
#include "elf/intact.h"
#include "elf/rewrite.h"
#include "util/allocate.h"
#include "util/printable.h"
#include "util/replace.h"

static const char *output;
static bool output_is_directory;

/* Where NAME's new contents go.  A symbolic link stays, and its target is replaced. */
static char *destination(const struct name *name)
{
	char *path = output_is_directory ? format_string("%s/%s", output, name->relative) :
		     allocated(strdup(output ?: name->path));
	char *target = output_is_directory ? NULL : realpath(path, NULL);

	if (!target)
		return path;
	free(path);
	return target;
}

static bool prepare(char *path, struct problem *problem)
{
	struct stat status;

	if (output_is_directory && !make_parents(path, 0777))
		return fail_errno(problem, "cannot make a directory for the output");
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return fail(problem, "the output exists, and is not a regular file");
	return true;
}

static bool install_links(const char *target, const struct file *file, struct problem *problem)
{
	bool ok = true;

	for (size_t i = 1; ok && i < file->nr_names; i++) {
		char *path = destination(&file->names[i]);

		ok = prepare(path, problem) && replace_with_link(target, path, problem);
		if (!ok) {
			struct problem cause = *problem;
			char *shown = printable(path);

			fail(problem, "has its table, but its hard link %s does not: %s", shown, cause.text);
			free(shown);
		}
		free(path);
	}
	return ok;
}

static bool write_file(const struct file *file, const struct object *object, const u8 *table,
		       struct layout *layout)
{
	struct replacement replacement = { .fd = -1 };
	struct problem *problem = object->problem;
	char *path = destination(file->names);
	bool ok = prepare(path, problem) && replacement_begin(&replacement, path, problem) &&
		  write_object(object, table, layout, replacement.fd) && object_is_intact(object) &&
		  replacement_inherit(&replacement, object->fd, &object->status, !output, problem) &&
		  replacement_install(&replacement, path, problem) &&
		  install_links(path, file, problem);

	if (!ok && output) {
		struct problem cause = *problem;
		char *shown = printable(path);

		fail(problem, "%s (output: %s)", cause.text, shown);
		free(shown);
	}
	replacement_end(&replacement);
	free(path);
	return ok;
}

static bool write_with_table(const struct file *file, const struct new_table *table, struct layout *layout)
{
	u8 *bytes = allocated(calloc(1, layout->table_room));
	bool ok;

	place_table(table, layout->table_addr, bytes);
	ok = write_file(file, table->object, bytes, layout);
	free(bytes);
	return ok;
}

/* Hard links that were not among the files still lead to the old one. */
static u64 links_left_behind(const struct object *object)
{
	struct stat status;

	if (output || object->status.st_nlink == 1 || fstat(object->fd, &status))
		return 0;
	return status.st_nlink;
}

static void report_change(struct report *report, const struct object *object,
			  const struct audit *old, const struct new_table *table)
{
	u64 links = links_left_behind(object);

	fprintf(report->text, "%s: %s a table of %" PRIu64 " bytes, for %.2f%% of the text",
		report->name, old->has_table ? "replaced with" : "added", table_size(table),
		shown_percentage(table_coverage(table)));
	if (table->inexpressible_bytes)
		fprintf(report->text, " (%" PRIu64 " bytes have rules that SFrame cannot express)",
			table->inexpressible_bytes);
	if (links)
		fprintf(report->text, "; other hard links (%" PRIu64 ") keep the old file", links);
	fputc('\n', report->text);

	report->flagged = true;
	json_set_string(report->json, "result", old->has_table ? "replaced" : "added");
	json_set_number(report->json, "table_bytes", table_size(table));
	json_set_number(report->json, "covered_bytes", table->covered_bytes);
	json_set_number(report->json, "inexpressible_bytes", table->inexpressible_bytes);
	json_set_number(report->json, "undescribed_bytes", table->undescribed_bytes);
	json_set_number(report->json, "links_left_behind", links);
	report_sources(report->text, report->json, &table->sources);
}

static void note(struct report *report, json_object *notes, const char *key, const char *text)
{
	fprintf(report->text, "%s: note: %s\n", report->name, text);
	json_append(notes, json_object_new_string(key));
}

/* Name the tools that no layout of this file can bear. */
static void report_notes(struct report *report, const struct object *object, const struct layout *layout)
{
	json_object *notes = json_add_array(report->json, "notes");

	if (layout->moves_headers)
		note(report, notes, "headers-moved",
		     "the program headers had to move, so eu-unstrip and llvm-objcopy --only-keep-debug "
		     "will not work; once stripped, it needs Linux 5.18, "
		     "and eu-strip or patchelf can break it");
	if (layout->crowds_patchelf)
		note(report, notes, "no-room-for-patchelf",
		     "patchelf will break it, for lack of room behind the program headers; run that first");
	if (layout->moves_sections && find_section(object, ".gnu_debuglink"))
		note(report, notes, "older-debug-file",
		     "sections had to move, so eu-unstrip will refuse its debug file; "
		     "debuggers still read that");
}

static bool add_table(const struct file *file, const struct unwind_info *info, struct report *report)
{
	const struct object *object = info->object;
	struct layout layout = { 0 };
	struct new_table table;
	struct audit old;
	bool ok;

	ok = audit_table(&old, info, NULL);
	audit_free(&old);
	if (!ok)
		return false;

	if (audit_is_clean(&old) && !has_fragile_layout(object)) {
		if (output && !write_file(file, object, NULL, NULL))
			return false;
		fprintf(report->text, "%s: unchanged; its table is right, for %.2f%% of the text\n",
			report->name, shown_percentage(audit_coverage(&old)));
		json_set_string(report->json, "result", "unchanged");
		return true;
	}

	ok = encode_table(&table, info, old.defect[0] ? NULL : &old.table, TABLE_PLAIN) &&
	     plan_layout(&layout, object, table_size(&table)) &&
	     write_with_table(file, &table, &layout);
	if (ok) {
		report_change(report, object, &old, &table);
		report_notes(report, object, &layout);
	}
	free_layout(&layout);
	free_table(&table);
	return ok;
}

static int by_relative_name(const void *a, const void *b)
{
	return strcmp((*(const struct name *const *)a)->relative,
		      (*(const struct name *const *)b)->relative);
}

static bool outputs_are_distinct(const struct file_list *list)
{
	VECTOR(const struct name *) names = { 0 };
	bool distinct = true;

	vector_for_each(name, &list->names)
		if (!name->error)
			*vector_add(&names) = name;
	vector_sort(&names, by_relative_name);

	for (size_t i = 1; distinct && i < names.count; i++) {
		const struct name *a = names.items[i - 1], *b = names.items[i];

		distinct = strcmp(a->relative, b->relative) ||
			   (a->device == b->device && a->inode == b->inode);
		if (!distinct) {
			char *shown = printable(a->relative);

			error(0, 0, "%s: two of the files would have this name in the output", shown);
			free(shown);
		}
	}
	free(names.items);
	return distinct;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = state->input;
	if (key != 'o')
		return ARGP_ERR_UNKNOWN;
	if (!*value)
		argp_error(state, "the name of the output is empty");
	output = value;
	return 0;
}

int command_add(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "output", 'o', "OUT", 0, "Leave the files alone, and write to OUT: a file for one "
		  "FILE, and otherwise a directory", 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .children = batch_options,
		.args_doc = "FILE|DIR...",
		.doc = "Give programs and libraries an SFrame table, derived from their .eh_frame, from "
		       "Go's own table, and from their instructions.\v"
		       "A table that is already right is left alone.  The exit status is 0, or 2 if "
		       "a file could not be given one; that file is left as it was.",
	};
	struct batch batch = { .work = add_table };
	struct file_list list;
	struct stat status;
	int first;

	argp_parse(&argp, argc, argv, 0, &first, &batch);
	find_files(&list, argv + first, NULL);
	output_is_directory = output &&
		(list.has_directory || argc - first > 1 || output[strlen(output) - 1] == '/' ||
		 (!stat(output, &status) && S_ISDIR(status.st_mode)));

	if (output_is_directory && !outputs_are_distinct(&list))
		batch.nr_failed++;
	else
		run_batch(&batch, &list, "changed");
	free_files(&list);
	return batch.nr_failed ? EXIT_TROUBLE : EXIT_FINE;
}
