// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl check. */
#include <stdlib.h>

#include "audit.h"
#include "commands.h"
#include "symbols.h"

/* Wrong rules are always listed in full; a partial table can lack millions. */
#define MISSING_SHOWN 10

static double min_coverage = 100;
static bool verbose;

static void print_disagreement(FILE *text, const char *function, const struct disagreement *found)
{
	fprintf(text, "  %#" PRIx64 "-%#" PRIx64 " in %s: ", found->start, found->end, function);
	if (found->in_table[0])
		fprintf(text, "wrong: %s, should be %s\n", found->in_table, found->in_truth);
	else
		fputs("missing\n", text);
}

static void report_disagreements(struct report *report, const struct object *object,
				 const struct audit *audit)
{
	json_object *records = json_add_array(report->json, "disagreements");
	struct symbols symbols;
	size_t nr_missing = 0;

	if (!audit->disagreements.count)
		return;

	symbols_read(&symbols, object);
	vector_for_each(found, &audit->disagreements) {
		char *function = printable(symbol_name(&symbols, found->start));
		json_object *record = json_append(records, json_record());
		bool wrong = found->in_table[0];

		if (wrong || ++nr_missing <= MISSING_SHOWN || verbose)
			print_disagreement(report->text, function, found);

		json_set_string(record, "kind", wrong ? "wrong" : "missing");
		json_set_string(record, "function", function);
		json_set_address(record, "start", found->start);
		json_set_address(record, "end", found->end);
		if (wrong) {
			json_set_string(record, "table", found->in_table);
			json_set_string(record, "eh_frame", found->in_truth);
		}
		free(function);
	}
	if (nr_missing > MISSING_SHOWN && !verbose)
		fprintf(report->text, "  and %zu more that are missing; --verbose lists them\n",
			nr_missing - MISSING_SHOWN);
	symbols_free(&symbols);
}

static void report_usable(struct report *report, const struct object *object, const struct audit *audit)
{
	const char *result = audit->wrong ? "wrong" : report->flagged ? "partial" : "ok";
	double coverage = shown_percentage(audit_coverage(audit));
	char digits[16];

	snprintf(digits, sizeof(digits), "%.2f", coverage);
	fprintf(report->text, "%s: %s: version %u, %" PRIu64 " bytes, %s%% coverage (bytes of code: %"
		PRIu64 " right, %" PRIu64 " wrong, %" PRIu64 " missing, %" PRIu64 " inexpressible)\n",
		report->name, result, audit->table.version, audit->table_size, digits, audit->right,
		audit->wrong, audit->missing, audit->inexpressible);

	json_set_string(report->json, "result", result);
	json_set_number(report->json, "version", audit->table.version);
	json_set_number(report->json, "table_bytes", audit->table_size);
	json_set(report->json, "coverage", json_object_new_double_s(coverage, digits));
	json_set_number(report->json, "right_bytes", audit->right);
	json_set_number(report->json, "wrong_bytes", audit->wrong);
	json_set_number(report->json, "missing_bytes", audit->missing);
	json_set_number(report->json, "inexpressible_bytes", audit->inexpressible);
	report_disagreements(report, object, audit);
}

static bool check_table(const struct file *file __attribute__((unused)), const struct object *object,
			const struct eh_frame *frames, struct report *report)
{
	struct audit audit;

	audit_table(&audit, object, frames);
	report->flagged = audit.defect[0] || audit.wrong || audit_coverage(&audit) < min_coverage;

	if (!audit.has_table) {
		fprintf(report->text, "%s: no table\n", report->name);
		json_set_string(report->json, "result", "none");
	} else if (audit.defect[0]) {
		fprintf(report->text, "%s: invalid: %s\n", report->name, audit.defect);
		json_set_string(report->json, "result", "invalid");
		json_set_string(report->json, "defect", audit.defect);
	} else {
		report_usable(report, object, &audit);
	}
	audit_free(&audit);
	return true;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	char *end;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->input;
		return 0;
	case OPTION_MIN_COVERAGE:
		min_coverage = strtod(value, &end);
		if (end == value || end[*end == '%'] || !(min_coverage >= 0 && min_coverage <= 100))
			argp_error(state, "--min-coverage takes a number from 0 to 100, such as 99.5");
		return 0;
	case 'v':
		verbose = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int command_check(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "min-coverage", OPTION_MIN_COVERAGE, "PERCENT", 0,
		  "Accept a table that covers this much of what it could (default: 100)", 0 },
		{ "verbose", 'v', NULL, 0, "List every missing rule", 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .children = batch_options,
		.args_doc = "FILE|DIR...",
		.doc = "Validate SFrame tables, and hold them against .eh_frame at every address.\v"
		       "The exit status is 0 if every table is right; 1 if one is absent, invalid, "
		       "wrong or partial; 2 if a file could not be checked.",
	};
	struct batch batch = { .work = check_table, .table_is_enough = true };
	struct file_list list;
	int first;

	argp_parse(&argp, argc, argv, 0, &first, &batch);
	find_files(&list, argv + first, NULL);
	run_batch(&batch, &list, "need a new table");
	free_files(&list);
	return batch.nr_failed ? EXIT_TROUBLE : batch.nr_flagged ? EXIT_FINDINGS : EXIT_FINE;
}
