// SPDX-License-Identifier: GPL-3.0-or-later
#include <limits.h>
#include <sys/param.h>

#include "commands/cuts.h"
#include "commands/remedy.h"
#include "process/machine.h"
#include "process/places.h"

struct tally {
	struct findings *findings;
	const struct process *earlier;
	long max_stack;
	const struct walk_end *next, *end;
};

static int compare_walks(const void *left, const void *right)
{
	const struct walk_end *a = left, *b = right;

	return COMPARE(a->ip, b->ip) ?: COMPARE(a->end, b->end);
}

/*
 * Without a table, only the kernel's own signs of a start can have ended a walk as
 * the outermost.  It has none for a goroutine's.
 */
static uint32_t true_end(const struct places *places, const struct walk_end *walk)
{
	if (walk->end == STACKTRACE_END_NO_TABLE && is_go_start(places, walk->ip))
		return STACKTRACE_END_OUTERMOST;
	if (walk->end == STACKTRACE_END_OUTERMOST && places->mapping->registration != NOT_REGISTERED &&
	    !is_start(places, walk->ip))
		return END_STACK_SWITCH;
	return walk->end;
}

/* Count the next walks that ended at one place for one reason, which is really END. */
static void count_alike(struct tally *tally, uint32_t end, struct finding *finding)
{
	struct stack_totals *totals = &tally->findings->totals;
	const struct walk_end *first = tally->next;
	size_t count;

	for (; tally->next < tally->end && !compare_walks(tally->next, first); tally->next++) {
		if (end != STACKTRACE_END_OUTERMOST)
			continue;
		++*(tally->next->guesses ? &totals->guessed : &totals->complete);
		totals->over_max_stack += (long)tally->next->frames > tally->max_stack;
		totals->greatest_depth = MAX(totals->greatest_depth, tally->next->frames);
	}
	if (end == STACKTRACE_END_OUTERMOST || end >= NR_ENDS)
		return;

	count = tally->next - first;
	totals->limited += end == STACKTRACE_END_DEPTH_LIMIT ? count : 0;
	finding->cuts[end].count += count;
	if (count > finding->cuts[end].most_at_one_place) {
		finding->cuts[end].most_at_one_place = count;
		finding->cuts[end].place = first->ip;
	}
}

static void diagnose_place(const struct process *process, const struct places *places, u64 ip, struct diagnosis *found)
{
	enum description description = describe_place(places, ip);

	switch (description) {
	case HAS_RULE:
		if (has_made_table(places->mapping) || process->lender)
			return;
		diagnose(found, "partial-table", "the file's own table lacks rules that stacks need");
		advise_lending(process, NULL, found);
		return;
	case HAS_INEXPRESSIBLE_CFI:
		diagnose(found, "inexpressible", "stacks end in code whose CFI SFrame cannot express");
		advise_frame_pointers(found);
		return;
	case HAS_GO_CODE:
		return;
	case LACKS_CFI:
	case LACKS_UNWIND_TABLES:
		diagnose(found, "no-cfi", "stacks end in code that has no CFI, and whose instructions prove no rule");
		(description == LACKS_CFI ? advise_adding_cfi : advise_rebuilding)(found);
	}
}

/* A JVM's first tables are made when it is first sampled, and a lender can be at work. */
static bool got_table_meanwhile(const struct tally *tally, const struct mapping *mapping)
{
	const struct mapping *before = find_mapping(tally->earlier, mapping->start);

	return before && before->registration == NOT_REGISTERED && mapping->registration != NOT_REGISTERED;
}

/* Stacks can end in a part of a file that is too small for its table to look poor. */
static void diagnose_cuts(const struct tally *tally, const struct places *places, struct finding *finding)
{
	static const uint32_t for_lack_of_rule[] = {
		STACKTRACE_END_NO_TABLE, STACKTRACE_END_NOT_FOLLOWABLE, STACKTRACE_END_BAD_TABLE
	};
	const struct process *process = tally->findings->process;
	const struct cut *worst = &finding->cuts[for_lack_of_rule[0]];
	struct diagnosis *found = &finding->diagnosis.found;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(for_lack_of_rule); i++) {
		const struct cut *cut = &finding->cuts[for_lack_of_rule[i]];

		count += cut->count;
		worst = cut->count > worst->count ? cut : worst;
	}
	if (found->advice || !are_many(count, &tally->findings->totals))
		return;

	if (got_table_meanwhile(tally, finding->mapping)) {
		diagnose(found, "late-table", "it got its table only while it was being sampled");
		advise(found, "ask again");
	} else if (places->has_file) {
		diagnose_place(process, places, worst->place, found);
	} else if (!is_of_file(finding->mapping->text_of ?: finding->mapping) && *finding->mapping->path != '[') {
		diagnose(found, "generated", "stacks end in code that was made at run time, and has no rules");
		advise(found, "have its compiler describe all of it, or keep frame pointers");
	}
}

static void count_in_mapping(struct tally *tally, struct finding *finding)
{
	struct places places;

	places_open(&places, tally->findings->process, finding->mapping);
	while (tally->next < tally->end && tally->next->ip < finding->mapping->end)
		count_alike(tally, true_end(&places, tally->next), finding);
	for (struct cut *cut = finding->cuts; cut < finding->cuts + NR_ENDS; cut++)
		if (cut->count)
			cut->function = name_place(&places, cut->place);
	diagnose_cuts(tally, &places, finding);
	places_close(&places);
}

/* Our walks are deferred, and go further than those of a plain "perf record -g". */
static void diagnose_depth(const struct stack_totals *totals, struct diagnosis *found)
{
	if (!are_many(totals->over_max_stack, totals))
		return;
	diagnose(found, "max-stack", "%zu are deeper than kernel.perf_event_max_stack, where 'perf record -g' cuts them",
		 totals->over_max_stack);
	advise_command(found, "record with '--call-graph fp,defer'; or as root, raise the limit",
		       "sysctl kernel.perf_event_max_stack=%u", 2 * totals->greatest_depth);
}

void find_cuts(struct findings *findings, struct watch *watch, const struct process *earlier)
{
	const struct process *process = findings->process;
	struct tally tally = {
		findings, earlier, kernel_setting("perf_event_max_stack", LONG_MAX),
		watch->walks.items, watch->walks.items + watch->walks.count
	};

	findings->totals.sampled = watch->walks.count;
	vector_sort(&watch->walks, compare_walks);
	while (tally.next < tally.end) {
		const struct mapping *mapping = find_mapping(process, tally.next->ip);

		/* The code in which a process starts stays mapped. */
		if (mapping)
			count_in_mapping(&tally, &findings->of_mappings.items[mapping - process->mappings.items]);
		else
			count_alike(&tally, tally.next->end == STACKTRACE_END_OUTERMOST ? END_STACK_SWITCH : tally.next->end,
				    &findings->of_other_code);
	}
	diagnose_depth(&findings->totals, &findings->of_depth);
}
