// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl check. */
#include <stdatomic.h>
#include <stdlib.h>

#include "commands/commands.h"
#include "commands/sources.h"
#include "elf/symbols.h"
#include "store/stored.h"
#include "util/allocate.h"
#include "util/printable.h"

/* Wrong rules are always listed in full; a partial table can lack millions. */
#define MISSING_SHOWN 10

/* For when tables have gaps, and nothing is worse. */
#define EXIT_GAPS 3

enum { OPTION_NO_STORE = OPTION_ROOT + 0x100 };

static double min_coverage = -1;	/* Negative unless it is given. */
static bool verbose, no_store;
static const char *root = "";

/* Whether any file needs a new table for more than gaps. */
static atomic_bool found_fault;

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
		json_set_string(record, "source", source_key(found->source));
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

/* That is no fault of the table's, unless it has the same rule. */
static void report_wrong_cfi(struct report *report, const struct object *object, const struct audit *audit)
{
	json_object *records = json_add_array(report->json, "wrong_cfi");
	struct symbols symbols;

	if (!audit->wrong_cfi.count)
		return;

	symbols_read(&symbols, object);
	vector_for_each(range, &audit->wrong_cfi) {
		char *function = printable(symbol_name(&symbols, range->start));
		json_object *record = json_append(records, json_record());

		fprintf(report->text, "  %#" PRIx64 "-%#" PRIx64 " in %s: the CFI does not fit the instructions\n",
			range->start, range->end, function);
		json_set_string(record, "function", function);
		json_set_address(record, "start", range->start);
		json_set_address(record, "end", range->end);
		free(function);
	}
	symbols_free(&symbols);
}

static bool is_wrong(const struct audit *audit)
{
	return audit->wrong > audit->usual_wrong;
}

static bool is_partial(const struct audit *audit)
{
	return min_coverage < 0 ? audit->missing > audit->usual_missing : audit_coverage(audit) < min_coverage;
}

static void report_bytes(struct report *report, const struct audit *audit)
{
	const struct {
		const char *name;
		u64 count;
	} kinds[] = {
		{ "right", audit->right }, { "wrong", audit->wrong }, { "missing", audit->missing },
		{ "inexpressible", audit->inexpressible }, { "unchecked", audit->unchecked },
		{ "undescribed", audit->undescribed },
	};

	json_set_number(report->json, "text_bytes", audit_text_size(audit));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		char key[32];

		fprintf(report->text, "%s %" PRIu64 " %s", i ? "," : " (bytes of code:", kinds[i].count, kinds[i].name);
		snprintf(key, sizeof(key), "%s_bytes", kinds[i].name);
		json_set_number(report->json, key, kinds[i].count);
	}
	fputs(")\n", report->text);
}

static void report_usable(struct report *report, const struct object *object, const struct audit *audit)
{
	const char *result = is_wrong(audit) ? "wrong" : is_partial(audit) ? "partial" :
			     audit_is_limited(audit) ? "limited" : "ok";
	double coverage = shown_percentage(audit_coverage(audit));
	char digits[16];

	snprintf(digits, sizeof(digits), "%.2f", coverage);
	fprintf(report->text, "%s: %s: version %u, %" PRIu64 " bytes, %s%% coverage", report->name, result,
		audit->table.version, audit->table_size, digits);
	json_set_string(report->json, "result", result);
	json_set_number(report->json, "version", audit->table.version);
	json_set_number(report->json, "table_bytes", audit->table_size);
	json_set(report->json, "coverage", json_object_new_double_s(coverage, digits));
	report_bytes(report, audit);
	report_disagreements(report, object, audit);

	if (audit->disagreements.count && audit->wrong + audit->missing == audit->usual_wrong + audit->usual_missing)
		fputs("  these are only the PLT and start-up code, as the toolchain leaves them\n", report->text);
	if (audit_is_limited(audit))
		fputs(audit->extensible ?
		      "  a table from 'sframectl cache' would cover code that is inexpressible here\n" :
		      "  no table can cover the code that is inexpressible, or undescribed\n", report->text);
}

static void report_audit(struct report *report, const struct object *object, const struct audit *audit)
{
	bool is_faulty = audit->defect[0] || is_wrong(audit);

	report->flagged = is_faulty || is_partial(audit);
	if (is_faulty)
		found_fault = true;

	if (!audit->has_table) {
		fprintf(report->text, "%s: no table\n", report->name);
		json_set_string(report->json, "result", "none");
	} else if (audit->defect[0]) {
		fprintf(report->text, "%s: invalid: %s\n", report->name, audit->defect);
		json_set_string(report->json, "result", "invalid");
		json_set_string(report->json, "defect", audit->defect);
	} else {
		report_usable(report, object, audit);
	}
	report_sources(report->text, report->json, &audit->sources);
	report_wrong_cfi(report, object, audit);
}

static bool check_table(const struct file *file __attribute__((unused)), const struct unwind_info *info,
			struct report *report)
{
	struct stored_table stored = { 0 };
	bool is_stored = !no_store && stored_table_find(&stored, root, info->object);
	struct audit audit;
	bool ok = audit_table(&audit, info, is_stored ? &stored.memory : NULL) &&
		  (audit.has_table || audit_sources(&audit, info));

	if (ok)
		report_audit(report, info->object, &audit);
	if (ok && is_stored) {
		char *path = printable(stored.path);

		fprintf(report->text, "  table from %s\n", path);
		json_set_string(report->json, "stored_table", path);
		free(path);
	}
	audit_free(&audit);
	stored_table_free(&stored);
	return ok;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct stat status;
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
	case OPTION_NO_STORE:
		no_store = true;
		return 0;
	case OPTION_ROOT:
		if (stat(value, &status) || !S_ISDIR(status.st_mode))
			argp_error(state, "--root takes a directory that exists");
		root = value;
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
		  "Accept gaps if, and only if, a table covers this much of the text", 0 },
		{ "no-store", OPTION_NO_STORE, NULL, 0, "Check each file's own table, even if one is stored", 0 },
		{ "root", OPTION_ROOT, "DIR", 0, "Use the store of the system whose root is DIR", 0 },
		{ "verbose", 'v', NULL, 0, "List every missing rule", 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .children = batch_options,
		.args_doc = "FILE|DIR...",
		.doc = "Validate SFrame tables, and hold them at every address against the rules that "
		       "add would derive.\v"
		       "A file whose table is stored is judged by that.  The exit status is 2 if a file "
		       "could not be checked; otherwise 1 if a table is absent, invalid or wrong; "
		       "otherwise 3 if one is partial; and otherwise 0.",
	};
	struct batch batch = { .work = check_table, .table_is_enough = true };
	struct file_list list;
	int first;

	argp_parse(&argp, argc, argv, 0, &first, &batch);
	found_fault = false;
	find_files(&list, argv + first, NULL);
	run_batch(&batch, &list, "need a new table");
	free_files(&list);
	return batch.nr_failed ? EXIT_TROUBLE : found_fault ? EXIT_FINDINGS : batch.nr_flagged ? EXIT_GAPS : EXIT_FINE;
}
