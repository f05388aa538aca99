// SPDX-License-Identifier: GPL-3.0-or-later
#include <linux/stacktrace_end.h>
#include <stdlib.h>

#include "commands/cuts.h"
#include "util/allocate.h"
#include "util/printable.h"

static const struct {
	const char *name, *meaning;
} ends[] = {
	[STACKTRACE_END_NO_TABLE]	= { "no-table", "the code has neither a table entry nor a frame pointer" },
	[STACKTRACE_END_PAGE_MISSING]	= { "page-missing", "the table or the stack could not be read" },
	[STACKTRACE_END_NOT_FOLLOWABLE]	= { "not-followable", "the table's rule led to no caller" },
	[STACKTRACE_END_BAD_TABLE]	= { "bad-table", "the table is corrupt" },
	[STACKTRACE_END_DEPTH_LIMIT]	= { "depth-limit", "the stack is deeper than a walk goes" },
};

typedef size_t cut_counts[ARRAY_SIZE(ends)];

static void report_counts(const cut_counts counts, const char *path, FILE *text, json_object *record)
{
	char *name = printable(path);
	json_object *cuts = NULL;

	for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
		if (!counts[end])
			continue;
		fprintf(text, "    %zu cut in %s: %s: %s\n", counts[end], name, ends[end].name, ends[end].meaning);
		cuts = cuts ?: json_set(record, "cuts", json_record());
		json_set_number(cuts, ends[end].name, counts[end]);
	}
	free(name);
}

void report_cuts(const struct process *process, const struct watch *watch, FILE *text,
		 json_object *document, json_object *records)
{
	size_t nr_mappings = process->mappings.count, complete = 0, guessed = 0;
	cut_counts *counts = allocated(calloc(nr_mappings + 1, sizeof(*counts)));
	json_object *totals = json_set(document, "stacks", json_record());

	vector_for_each(walk, &watch->walks) {
		const struct mapping *mapping = find_mapping(process, walk->ip);

		if (walk->end == STACKTRACE_END_OUTERMOST)
			++*(walk->guesses ? &guessed : &complete);
		else if (walk->end < ARRAY_SIZE(ends))
			counts[mapping ? (size_t)(mapping - process->mappings.items) : nr_mappings][walk->end]++;
	}

	json_set_number(totals, "sampled", watch->walks.count);
	json_set_number(totals, "complete", complete);
	json_set_number(totals, "by_frame_pointer", guessed);
	if (watch->walks.count)
		fprintf(text, "stacks: %zu of %zu sampled are complete\n", complete, watch->walks.count);
	else
		fputs("stacks: none sampled, because the process did not run\n", text);
	if (guessed)
		fprintf(text, "    %zu more reach their end by frame pointers, which can skip a caller\n", guessed);

	for (size_t i = 0; i < nr_mappings; i++) {
		const struct mapping *mapping = &process->mappings.items[i];
		const char *path = (mapping->text_of ?: mapping)->path;

		report_counts(counts[i], *path ? path : "(anonymous)", text, json_object_array_get_idx(records, i));
	}
	report_counts(counts[nr_mappings], "code that was mapped meanwhile", text, totals);
	free(counts);
}
