// SPDX-License-Identifier: GPL-3.0-or-later
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "tally.h"

enum kind {
	EXACT,
	CUT,
	WRONG,
	MISNAMED,		/* The chain and the reason given for its end disagree. */
	FALLBACK_EXACT,
	FALLBACK_CUT,
	FALLBACK_SKIPPED,	/* Frames are missing, but none is invented. */
	FALLBACK_INVENTED,
	KNOWN_WRONG_ROW,
	SWITCHING,
	NR_KINDS
};

static const char *const kind_names[NR_KINDS] = {
	"exact", "cut", "wrong", "misnamed", "fallback-exact", "fallback-cut", "fallback-skipped",
	"fallback-invented", "known-wrong-row", "switching",
};

/* The steps of one kind at one address. */
struct finding {
	enum kind kind;
	const char *end;
	uint64_t addr;		/* In the last frame that was right. */
	char *place;
	char *example;		/* Of a wrong one: the first walk, and the truth. */
	bool in_wrong_row;
	size_t steps;
};

static struct finding findings[8192];
static size_t nr_findings, nr_exact, longest_switch;
static FILE *true_frames_log;

static struct { uint64_t start, end; char *file; } wrong_rows[1024];
static size_t nr_wrong_rows;

void read_known_wrong_rows(const char *path)
{
	FILE *list = fopen(path, "re");

	require(list);
	while (fscanf(list, "%" SCNx64 " %" SCNx64 " %m[^\n]", &wrong_rows[nr_wrong_rows].start,
		      &wrong_rows[nr_wrong_rows].end, &wrong_rows[nr_wrong_rows].file) == 3)
		require(++nr_wrong_rows < ARRAY_SIZE(wrong_rows));
	require(feof(list));
	fclose(list);
}

#define UNUSED __attribute__((unused))

static int no_debug_file(UNUSED Dwfl_Module *module, UNUSED void **data, UNUSED const char *name,
			 UNUSED Dwarf_Addr base, UNUSED const char *file, UNUSED const char *link,
			 UNUSED GElf_Word crc, UNUSED char **found)
{
	return -1;
}

/* libdw gives names only.  Return "FILE FUNCTION". */
static char *describe(pid_t thread, uint64_t addr, bool *in_wrong_row)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf, .find_debuginfo = no_debug_file,
	};
	static Dwfl *dwfl;
	const char *file = "?", *function = NULL;
	Dwfl_Module *module;
	Dwarf_Addr bias = 0;
	char *place;

	dwfl = dwfl ?: dwfl_begin(&callbacks);
	dwfl_report_begin(dwfl);
	require(!dwfl_linux_proc_report(dwfl, thread) && !dwfl_report_end(dwfl, NULL, NULL));
	module = dwfl_addrmodule(dwfl, addr);
	if (module && dwfl_module_getelf(module, &bias)) {
		file = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
		function = dwfl_module_addrname(module, addr);
	}

	for (size_t i = 0; i < nr_wrong_rows; i++)
		*in_wrong_row |= !strcmp(file, wrong_rows[i].file) &&
				 addr - bias >= wrong_rows[i].start && addr - bias < wrong_rows[i].end;

	file = file[0] == '[' ? "[vdso]" : basename(file);
	require((function ? asprintf(&place, "%s %s", file, function) :
			    asprintf(&place, "%s %#" PRIx64, file, addr - bias)) > 0);
	return place;
}

void log_true_frames(const char *path)
{
	true_frames_log = fopen(path, "we");
	require(true_frames_log);
}

/* How many of the walk's frames are true ones, and in the true order. */
static size_t count_true(const struct walk *walk, const uint64_t *truth, size_t depth)
{
	size_t count = 0, from = 0;

	for (size_t i = 0; i < walk->depth; i++) {
		size_t at = from;

		while (at < depth && truth[at] != walk->frames[i])
			at++;
		if (at < depth) {
			count++;
			from = at + 1;
		}
	}
	return count;
}

static enum kind classify(const struct walk *walk, const uint64_t *truth, size_t depth, size_t right)
{
	bool is_prefix = right == walk->depth, is_whole = is_prefix && right == depth;

	if (walk->guesses || !strcmp(walk->end, "no-table") || !strcmp(walk->end, "unnamed"))
		return is_whole ? FALLBACK_EXACT : is_prefix ? FALLBACK_CUT :
		       count_true(walk, truth, depth) == walk->depth ? FALLBACK_SKIPPED : FALLBACK_INVENTED;
	if (!is_prefix)
		return WRONG;
	if (is_whole != !strcmp(walk->end, "outermost"))
		return MISNAMED;
	return is_whole ? EXACT : CUT;
}

static size_t find_finding(pid_t thread, enum kind kind, const char *end, uint64_t addr)
{
	struct finding *new = &findings[nr_findings];

	for (size_t i = 0; i < nr_findings; i++)
		if (findings[i].addr == addr && findings[i].kind == kind && findings[i].end == end)
			return i;

	require(nr_findings < ARRAY_SIZE(findings));
	*new = (struct finding){ kind, end, addr };
	new->place = describe(thread, addr, &new->in_wrong_row);
	return nr_findings++;
}

static char *describe_chains(const struct walk *walk, const struct chain *truth)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	require(out);
	fputs("  walked:", out);
	for (size_t i = 0; i < walk->depth; i++)
		fprintf(out, " %" PRIx64, walk->frames[i]);
	fputs("\n  true:  ", out);
	for (size_t i = 0; i < truth->depth; i++)
		fprintf(out, " %" PRIx64, truth->frames[i]);
	require(!fclose(out));
	return text;
}

void judge(pid_t thread, struct inexact_run *run, const struct walk *walk, const struct chain *chain)
{
	const uint64_t *truth = chain->frames;
	size_t depth = chain->depth, right = 0, blamed, finding;
	enum kind kind;

	if (true_frames_log)
		fprintf(true_frames_log, "%" PRIx64 " %zu\n", truth[0], count_true(walk, truth, depth));
	while (right < depth && right < walk->depth && walk->frames[right] == truth[right])
		right++;
	kind = classify(walk, truth, depth, right);
	if (kind == EXACT) {
		end_run(run);
		nr_exact++;
		return;
	}

	blamed = right && kind != FALLBACK_EXACT ? right - 1 : 0;
	finding = find_finding(thread, kind, walk->end, chain->places[blamed]);
	if (kind == WRONG && !findings[finding].example)
		findings[finding].example = describe_chains(walk, chain);
	if (run->length == run->capacity) {
		run->capacity = 2 * run->capacity + 64;
		run->findings = reallocarray(run->findings, run->capacity, sizeof(size_t));
		require(run->findings);
	}
	run->findings[run->length++] = finding;
	if (kind == FALLBACK_EXACT)
		end_run(run);
}

void end_run(struct inexact_run *run)
{
	while (run->length)
		findings[run->findings[--run->length]].steps++;
}

void count_as_switch(pid_t thread, struct inexact_run *run, uint64_t pc)
{
	if (run->length > longest_switch)
		longest_switch = run->length;
	findings[find_finding(thread, SWITCHING, "-", pc)].steps += run->length;
	run->length = 0;
}

/* Lines of "KIND STEPS END FILE FUNCTION"; several can name the same function. */
void print_tally(void)
{
	printf("%s %zu outermost - -\n", kind_names[EXACT], nr_exact);
	for (const struct finding *found = findings; found < findings + nr_findings; found++) {
		bool excused = found->in_wrong_row && found->kind != FALLBACK_EXACT && found->kind != SWITCHING;
		enum kind kind = excused ? KNOWN_WRONG_ROW : found->kind;

		if (found->steps)
			printf("%s %zu %s %s\n", kind_names[kind], found->steps, found->end, found->place);
		if (found->steps && kind == WRONG)
			puts(found->example);
	}
	printf("longest switch: %zu\n", longest_switch);
}
