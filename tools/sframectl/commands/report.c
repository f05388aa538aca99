// SPDX-License-Identifier: GPL-3.0-or-later
#include <string.h>

#include "commands/report.h"
#include "util/printable.h"

#define MAX_CUTS_SHOWN 5
#define MAX_CAUSES_SHOWN 3	/* For each cure. */

/* A limit is no fault of the code in which it is reached, so only the totals speak of it. */
static const struct {
	const char *name, *meaning;
} ends[NR_ENDS] = {
	[STACKTRACE_END_NO_TABLE]	= { "no-table", "the code has neither a table entry nor a frame pointer" },
	[STACKTRACE_END_PAGE_MISSING]	= { "page-missing", "the table or the stack could not be read" },
	[STACKTRACE_END_NOT_FOLLOWABLE]	= { "not-followable", "the table's rule led to no caller" },
	[STACKTRACE_END_BAD_TABLE]	= { "bad-table", "the table is corrupt" },
	[STACKTRACE_END_DEPTH_LIMIT]	= { "depth-limit", NULL },
	[END_STACK_SWITCH]		= { "stack-switch", "the code has left one stack for another, and no table "
							    "leads back" },
};

/* A line of a list that has the most important first. */
struct item {
	const struct finding *finding;
	size_t weight;
	size_t end;
};

typedef VECTOR(struct item) item_list;

static int by_weight(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->finding, b->finding) ?: COMPARE(a->end, b->end);
}

static void print_path(const char *format, const char *path)
{
	char *shown = printable(*path ? path : "(anonymous)");

	printf(format, shown);
	free(shown);
}

static const char *file_of(const struct finding *finding)
{
	const struct mapping *mapping = finding->mapping;

	return mapping ? (mapping->text_of ?: mapping)->path : "code that is no longer mapped";
}

bool has_something_to_do(const struct findings *findings)
{
	vector_for_each(finding, &findings->of_mappings)
		if (finding->diagnosis.found.advice)
			return true;
	return findings->of_process.advice || findings->of_depth.advice;
}

static void print_verdict(const struct findings *findings)
{
	const struct stack_totals *totals = &findings->totals;
	size_t nr_with_table = 0;

	vector_for_each(finding, &findings->of_mappings)
		nr_with_table += finding->mapping->registration == REGISTERED || finding->mapping->registration == LENT;

	printf("process %d: ", findings->process->pid);
	if (totals->sampled)
		printf("%zu of %zu sampled stacks are complete", totals->complete, totals->sampled);
	else if (!can_use_tables(findings->process))
		printf("its stacks are walked without tables");
	else
		printf("%zu of its %zu mappings of code have a table", nr_with_table, findings->of_mappings.count);

	if (has_something_to_do(findings))
		puts("; there is something to do");
	else if (are_many(totals->sampled - totals->complete - totals->guessed, totals))
		puts("; no cure is known for the others");
	else
		puts("; there is nothing to do");
}

static void print_totals(const struct findings *findings)
{
	const struct stack_totals *totals = &findings->totals;

	if (findings->not_sampled.text[0])
		printf("    not sampled: %s\n", findings->not_sampled.text);
	if (findings->was_sampled && !totals->sampled)
		puts("    no stack was sampled, because the process did not run");
	if (totals->guessed)
		printf("    %zu more reach their start by frame pointers, which can skip a caller\n", totals->guessed);
	if (totals->limited)
		printf("    %zu cut by a limit: the stack is deeper, or takes longer to walk, than the kernel allows\n",
		       totals->limited);
}

static void list_cuts(item_list *items, const struct finding *finding)
{
	for (size_t end = 0; end < NR_ENDS; end++)
		if (finding->cuts[end].count && ends[end].meaning)
			*vector_add(items) = (struct item){ finding, finding->cuts[end].count, end };
}

static void print_cuts(const struct findings *findings, bool verbose)
{
	item_list items = { 0 };
	size_t nr_elsewhere = 0;

	vector_for_each(finding, &findings->of_mappings)
		list_cuts(&items, finding);
	list_cuts(&items, &findings->of_other_code);
	vector_sort(&items, by_weight);

	vector_for_each(item, &items) {
		const char *function = item->finding->cuts[item->end].function;

		if (!verbose && item >= items.items + MAX_CUTS_SHOWN) {
			nr_elsewhere += item->weight;
			continue;
		}
		printf("    %zu cut in ", item->weight);
		print_path("%s", file_of(item->finding));
		if (function)
			printf(", as in %s", function);
		printf(": %s: %s\n", ends[item->end].name, ends[item->end].meaning);
	}
	if (nr_elsewhere)
		printf("    %zu cut elsewhere\n", nr_elsewhere);
	free(items.items);
}

/* Is the command the same, or for want of any, the advice? */
static bool have_one_cure(const struct diagnosis *a, const struct diagnosis *b)
{
	if (!a->advice || !b->advice)
		return a->advice == b->advice;
	return !strcmp(a->command, b->command) && (*a->command || !strcmp(a->advice, b->advice));
}

/*
 * Take the items with FIRST's cure and cause off the list, and return how many there were.
 * If CURE's advice does not fit them all, leave only what its command does.
 */
static size_t take_alike(item_list *items, const struct diagnosis *first, struct diagnosis *cure)
{
	size_t nr_before = items->count, nr_kept = 0;

	vector_for_each(item, items) {
		const struct diagnosis *found = &item->finding->diagnosis.found;

		if (!have_one_cure(found, first) || strcmp(found->why, first->why))
			items->items[nr_kept++] = *item;
		else if (found->advice && strcmp(found->advice, cure->advice))
			cure->advice = cure->command_does;
	}
	items->count = nr_kept;
	return nr_before - nr_kept;
}

static const struct finding *first_with_cure(const item_list *items, const struct diagnosis *cure)
{
	vector_for_each(item, items)
		if (have_one_cure(&item->finding->diagnosis.found, cure))
			return item->finding;
	return NULL;
}

/* Print what CURE is for, which leaves the list, and then CURE itself. */
static void print_cure(item_list *items, struct diagnosis cure, bool verbose)
{
	size_t nr_causes = 0, nr_unnamed = 0;

	for (const struct finding *first; (first = first_with_cure(items, &cure));) {
		size_t count = take_alike(items, &first->diagnosis.found, &cure);

		if (!verbose && ++nr_causes > MAX_CAUSES_SHOWN) {
			nr_unnamed += count;
			continue;
		}
		print_path("%s", file_of(first));
		if (count > 1)
			printf(" and %zu more", count - 1);
		printf(": %s\n", first->diagnosis.found.why);
	}
	if (nr_unnamed)
		printf("%zu more have other faults\n", nr_unnamed);
	print_advice(&cure);
}

/* What has no cure is worth a line only if it cuts stacks. */
static void print_cures(const struct findings *findings, bool verbose)
{
	item_list items = { 0 };

	vector_for_each(finding, &findings->of_mappings) {
		const struct diagnosis *found = &finding->diagnosis.found;

		if (found->advice || (found->cause && are_many(count_cuts(finding), &findings->totals)))
			*vector_add(&items) = (struct item){ .finding = finding, .weight = count_cuts(finding) };
	}
	vector_sort(&items, by_weight);

	if (findings->of_process.cause) {
		puts(findings->of_process.why);
		if (findings->of_process.advice)
			print_cure(&items, findings->of_process, verbose);
	}
	while (items.count)
		print_cure(&items, items.items->finding->diagnosis.found, verbose);
	if (findings->of_depth.advice) {
		puts(findings->of_depth.why);
		print_advice(&findings->of_depth);
	}
	free(items.items);
}

static void print_mapping(const struct finding *finding)
{
	const struct mapping *mapping = finding->mapping;

	printf("%" PRIx64 "-%" PRIx64 " %-14s ", mapping->start, mapping->end,
	       mapping->registration == LENT ? "lent" : mapping->registration ? "registered" : "not registered");
	print_path("%s\n", mapping->path);
	if (mapping->text_of)
		print_path("    text of %s, mapped again\n", mapping->text_of->path);
	if (*finding->diagnosis.held_table)
		print_path("    table from %s\n", finding->diagnosis.held_table);
	if (finding->diagnosis.found.cause)
		printf("    why: %s\n", finding->diagnosis.found.why);
}

void print_findings(const struct findings *findings, bool verbose)
{
	print_verdict(findings);
	print_totals(findings);
	print_cuts(findings, verbose);
	print_cures(findings, verbose);
	if (!verbose)
		return;
	putchar('\n');
	vector_for_each(finding, &findings->of_mappings)
		print_mapping(finding);
}

static void add_path(json_object *record, const char *key, const char *path)
{
	char *shown = printable(path);

	json_set_string(record, key, shown);
	free(shown);
}

static void add_cuts(const struct finding *finding, json_object *record)
{
	json_object *cuts = NULL;

	for (size_t end = 0; end < NR_ENDS; end++) {
		if (!finding->cuts[end].count)
			continue;
		cuts = cuts ?: json_set(record, "cuts", json_record());
		json_set_number(cuts, ends[end].name, finding->cuts[end].count);
	}
}

static void add_mapping(const struct finding *finding, json_object *record)
{
	const struct mapping *mapping = finding->mapping;

	json_set_address(record, "start", mapping->start);
	json_set_address(record, "end", mapping->end);
	add_path(record, "path", mapping->path);
	json_set(record, "registered", json_object_new_boolean(mapping->registration != NOT_REGISTERED));
	if (mapping->registration == LENT)
		json_set(record, "lent", json_object_new_boolean(true));
	if (mapping->text_of)
		add_path(record, "text_of", mapping->text_of->path);
	if (*finding->diagnosis.held_table)
		add_path(record, "stored_table", finding->diagnosis.held_table);
	add_diagnosis(&finding->diagnosis.found, record);
	add_cuts(finding, record);
}

static void add_totals(const struct findings *findings, json_object *record)
{
	const struct stack_totals *totals = &findings->totals;

	json_set_number(record, "sampled", totals->sampled);
	json_set_number(record, "complete", totals->complete);
	json_set_number(record, "by_frame_pointer", totals->guessed);
	json_set_number(record, "cut_by_limit", totals->limited);
	json_set_number(record, "over_max_stack", totals->over_max_stack);
	add_advice(&findings->of_depth, record);
	add_cuts(&findings->of_other_code, record);
}

void add_findings(const struct findings *findings, json_object *document)
{
	json_object *records;

	json_set_number(document, "pid", findings->process->pid);
	add_diagnosis(&findings->of_process, document);
	records = json_add_array(document, "mappings");
	vector_for_each(finding, &findings->of_mappings)
		add_mapping(finding, json_append(records, json_record()));
	if (findings->was_sampled)
		add_totals(findings, json_set(document, "stacks", json_record()));
	if (findings->not_sampled.text[0])
		json_set_string(document, "not_sampled", findings->not_sampled.text);
}
