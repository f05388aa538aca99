// SPDX-License-Identifier: GPL-3.0-or-later
#include <limits.h>
#include <linux/stacktrace_end.h>
#include <stdlib.h>
#include <sys/param.h>

#include "commands/cuts.h"
#include "commands/remedy.h"
#include "process/machine.h"
#include "util/allocate.h"
#include "util/printable.h"

/* A few stacks are cut in any program, as where it switches stacks. */
#define FEW_PERCENT 1

static const struct {
	const char *name, *meaning;
} ends[] = {
	[STACKTRACE_END_NO_TABLE]	= { "no-table", "the code has neither a table entry nor a frame pointer" },
	[STACKTRACE_END_PAGE_MISSING]	= { "page-missing", "the table or the stack could not be read" },
	[STACKTRACE_END_NOT_FOLLOWABLE]	= { "not-followable", "the table's rule led to no caller" },
	[STACKTRACE_END_BAD_TABLE]	= { "bad-table", "the table is corrupt" },
	[STACKTRACE_END_DEPTH_LIMIT]	= { "depth-limit", NULL },
};

typedef size_t cut_counts[ARRAY_SIZE(ends)];

struct totals {
	size_t sampled, complete, guessed, limited;
	size_t over_max_stack;	/* Of those that reach their end. */
	uint32_t greatest_depth;
};

static bool are_many(size_t count, const struct totals *totals)
{
	return count * 100 > totals->sampled * FEW_PERCENT;
}

/* A limit is no fault of the code in which it is reached, so only the totals speak of it. */
static void report_counts(const cut_counts counts, const char *path, FILE *text, json_object *record)
{
	char *name = printable(path);
	json_object *cuts = NULL;

	for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
		if (!counts[end])
			continue;
		if (ends[end].meaning)
			fprintf(text, "    %zu cut in %s: %s: %s\n", counts[end], name, ends[end].name, ends[end].meaning);
		cuts = cuts ?: json_set(record, "cuts", json_record());
		json_set_number(cuts, ends[end].name, counts[end]);
	}
	free(name);
}

/* Stacks can end in a part of a file that is too small for its table to look poor. */
static bool advise_on_cuts(const struct process *process, const struct mapping *mapping, const cut_counts counts,
			   const struct totals *totals, FILE *text, json_object *record)
{
	struct diagnosis found;

	if (json_object_object_get(record, "advice") ||
	    !are_many(counts[STACKTRACE_END_NO_TABLE] + counts[STACKTRACE_END_NOT_FOLLOWABLE] +
		      counts[STACKTRACE_END_BAD_TABLE], totals))
		return false;
	if (!is_of_file(mapping->text_of ?: mapping))
		advise(&found, "have the code's compiler describe all of it, or keep frame pointers");
	else if (mapping->registration == LENT || mapping->held_size || mapping->stored_table || find_lender())
		advise_rebuilding(&found);
	else
		advise_lending(process, "as root, lend it tables, which can have rules that the file's own lacks", &found);
	report_advice(&found, text, record);
	return true;
}

static void report_totals(const struct totals *totals, FILE *text, json_object *record)
{
	json_set_number(record, "sampled", totals->sampled);
	json_set_number(record, "complete", totals->complete);
	json_set_number(record, "by_frame_pointer", totals->guessed);
	json_set_number(record, "cut_by_limit", totals->limited);
	json_set_number(record, "over_max_stack", totals->over_max_stack);
	if (totals->sampled)
		fprintf(text, "stacks: %zu of %zu sampled are complete\n", totals->complete, totals->sampled);
	else
		fputs("stacks: none sampled, because the process did not run\n", text);
	if (totals->guessed)
		fprintf(text, "    %zu more reach their end by frame pointers, which can skip a caller\n", totals->guessed);
	if (totals->limited)
		fprintf(text, "    %zu cut by a limit: the stack is deeper, or takes longer to walk, than the kernel "
			"allows\n", totals->limited);
}

/* Our walks are deferred, and go further than those of a plain "perf record -g". */
static bool advise_on_depth(const struct totals *totals, FILE *text, json_object *record)
{
	struct diagnosis found;

	if (!are_many(totals->over_max_stack, totals))
		return false;
	fprintf(text, "    %zu are deeper than kernel.perf_event_max_stack, where 'perf record -g' cuts them\n",
		totals->over_max_stack);
	advise_command(&found, "record with '--call-graph fp,defer'; or as root, raise the limit",
		       "sysctl kernel.perf_event_max_stack=%u", 2 * totals->greatest_depth);
	report_advice(&found, text, record);
	return true;
}

/* COUNTS has a row for each mapping, and one for other code. */
static struct totals count_ends(const struct process *process, const struct watch *watch, cut_counts *counts)
{
	long max_stack = kernel_setting("perf_event_max_stack", LONG_MAX);
	struct totals totals = { .sampled = watch->walks.count };

	vector_for_each(walk, &watch->walks) {
		const struct mapping *mapping = find_mapping(process, walk->ip);

		if (walk->end == STACKTRACE_END_OUTERMOST) {
			++*(walk->guesses ? &totals.guessed : &totals.complete);
			totals.over_max_stack += (long)walk->frames > max_stack;
			totals.greatest_depth = MAX(totals.greatest_depth, walk->frames);
		} else if (walk->end < ARRAY_SIZE(ends)) {
			counts[mapping ? (size_t)(mapping - process->mappings.items) : process->mappings.count][walk->end]++;
			totals.limited += walk->end == STACKTRACE_END_DEPTH_LIMIT;
		}
	}
	return totals;
}

bool report_cuts(const struct process *process, const struct watch *watch, FILE *text,
		 json_object *document, json_object *records)
{
	size_t nr_mappings = process->mappings.count;
	cut_counts *counts = allocated(calloc(nr_mappings + 1, sizeof(*counts)));
	json_object *stacks = json_set(document, "stacks", json_record());
	struct totals totals = count_ends(process, watch, counts);
	bool to_do;

	report_totals(&totals, text, stacks);
	to_do = advise_on_depth(&totals, text, stacks);
	for (size_t i = 0; i < nr_mappings; i++) {
		const struct mapping *mapping = &process->mappings.items[i];
		const char *path = (mapping->text_of ?: mapping)->path;
		json_object *record = json_object_array_get_idx(records, i);

		report_counts(counts[i], *path ? path : "(anonymous)", text, record);
		to_do |= advise_on_cuts(process, mapping, counts[i], &totals, text, record);
	}
	report_counts(counts[nr_mappings], "code that was mapped meanwhile", text, stacks);
	free(counts);
	return to_do;
}
