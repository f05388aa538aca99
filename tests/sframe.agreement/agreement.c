// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: agreement [-v] FILE...
 * Hide each file's CFI, derive rules from its instructions alone, and hold them against the CFI.
 *
 * A row is a run of instructions over which neither the CFI nor the derived rule changes.  It
 * agrees if the two are the same, or if they name two places of which the analysis knows both to
 * hold the value, such as a register and the slot that it has just been pushed to.
 *
 * Compilers' CFI has faults of its own.  A disagreement of a kind that the CFI and the code
 * show to be one of those is counted apart; every other is listed, and counts against us.
 */
#include <inttypes.h>
#include <stdio.h>

#include "check.h"
#include "table/text.h"
#include "table/uncharted.h"

enum kind { SAME, EQUIVALENT, UNNOTED_MOVE, STALE_FP, SWITCH, NO_CALLER, OTHER, NR_KINDS };

static const char *const kind_names[] = {
	"same", "equivalent", "unnoted-move", "stale-fp", "switch", "no-caller", "other",
};

struct comparison {
	const char *path;
	const struct machine *machine;
	VECTOR(struct span) cfi;
	VECTOR(u64) function_starts;
	u8 *is_traced;
	u64 first_addr, entry_point;
	struct span last;
	const struct span *last_cfi;
	struct value last_sp;
	enum kind last_kind;
	bool has_cloned;		/* The function has made that system call. */
	const struct span *unnoted;	/* The last CFI that a move has been missing from. */
};

static u64 nr_bytes, nr_covered, nr_rows[NR_KINDS];
static bool verbose;

static int compare_with_span(const void *key, const void *item)
{
	const struct span *span = item;

	return *(const u64 *)key < span->start ? -1 : *(const u64 *)key >= span->end;
}

static u64 function_of(const struct comparison *comparison, const struct span *cfi)
{
	return comparison->function_starts.items[cfi - comparison->cfi.items];
}

static void report(struct comparison *comparison, const struct span *derived, const struct span *cfi)
{
	char ours[RULE_TEXT_SIZE] = "outermost", theirs[RULE_TEXT_SIZE] = "outermost";

	if (derived->kind == SPAN_RULE)
		format_rule(ours, &derived->rule);
	if (cfi->kind == SPAN_RULE)
		format_rule(theirs, &cfi->rule);
	printf("%s: function %#" PRIx64 " at %#" PRIx64 ": derived %s; CFI %s\n", comparison->path,
	       function_of(comparison, cfi), derived->start, ours, theirs);
}

/* The instruction before has moved the stack pointer, and the CFI, which was right until then, says nothing of it. */
static bool is_unnoted_move(const struct comparison *comparison, const struct finding *finding, const struct span *cfi)
{
	const struct span *last_cfi = comparison->last_cfi;

	if (cfi == comparison->unnoted)
		return true;
	if (comparison->last.end != finding->span->start || cfi->kind != SPAN_RULE ||
	    cfi->rule.cfa.reg != comparison->machine->abi->sp_reg || comparison->last_kind == OTHER)
		return false;
	return comparison->last_kind == UNNOTED_MOVE ||
	       (same_location(&last_cfi->rule.cfa, &cfi->rule.cfa, SFRAME_NO_REG) &&
		!same_value(comparison->last_sp, stack_pointer(comparison->machine, finding->state)));
}

/* The caller's frame pointer is back in its register, and the CFI goes by that, or looks for it below the stack. */
static bool is_stale_fp(const struct comparison *comparison, const struct finding *finding, const struct span *cfi)
{
	const struct machine *machine = comparison->machine;
	struct value sp = stack_pointer(machine, finding->state);
	const struct sframe_location *fp = &cfi->rule.fp;

	if (cfi->kind != SPAN_RULE || !is_initial(finding->state->regs[machine->abi->fp_reg], machine->abi->fp_reg))
		return false;

	/* Only within a function that has been in agreement so far: our own mistakes begin with that register too. */
	if (cfi->rule.cfa.reg == machine->abi->fp_reg)
		return comparison->last.end == finding->span->start && comparison->last_kind != OTHER &&
		       function_of(comparison, cfi) == function_of(comparison, comparison->last_cfi);
	return judge_span(machine, finding->state, true, cfi) == RULE_HOLDS &&
	       (fp->base == SFRAME_FROM_REG ? fp->reg == machine->abi->fp_reg :
		is_near_cfa(sp) && fp->offset < sp.offset);
}

/* As longjmp and the unwinder do, it describes the frame that it is about to go on in, through a scratch register. */
static bool is_switch(const struct comparison *comparison, const struct finding *finding, const struct span *cfi)
{
	const struct sframe_abi *abi = comparison->machine->abi;
	const struct sframe_rule *rule = &cfi->rule;

	return cfi->kind == SPAN_RULE && rule->cfa.reg != abi->sp_reg && rule->cfa.reg < MAX_REGS &&
	       !(preserved_by_abi(comparison->machine) >> rule->cfa.reg & 1) &&
	       !is_on_stack(finding->state->regs[rule->cfa.reg]) &&
	       finding->span->rule.cfa.reg != rule->cfa.reg;
}

static enum kind classify(const struct comparison *comparison, const struct finding *finding, const struct span *cfi)
{
	const struct span *derived = finding->span;

	if (derived->kind == cfi->kind &&
	    (cfi->kind != SPAN_RULE || same_rule(comparison->machine->abi, &derived->rule, &cfi->rule)))
		return SAME;
	if (judge_span(comparison->machine, finding->state, false, cfi) == RULE_HOLDS)
		return EQUIVALENT;

	/* CFI can be wrong about who has a caller, in the child of a clone and around the entry point. */
	if (derived->kind != SPAN_RULE || cfi->kind != SPAN_RULE) {
		bool is_start = function_of(comparison, cfi) == comparison->entry_point;

		return is_start || (comparison->has_cloned && derived->kind != SPAN_RULE) ? NO_CALLER : OTHER;
	}
	return is_unnoted_move(comparison, finding, cfi) ? UNNOTED_MOVE :
	       is_stale_fp(comparison, finding, cfi) ? STALE_FP :
	       is_switch(comparison, finding, cfi) ? SWITCH : OTHER;
}

static void observe(const struct finding *finding, void *context)
{
	struct comparison *comparison = context;
	const struct span *derived = finding->span;
	const struct span *cfi = bsearch(&derived->start, comparison->cfi.items, comparison->cfi.count, sizeof(*cfi),
					 compare_with_span);
	struct span row = *derived;
	enum kind kind;

	row.saves = (struct saves){ 0 };
	comparison->has_cloned |= finding->state->phase == PHASE_CLONING;
	if (!cfi || derived->kind == SPAN_INEXPRESSIBLE)
		return;
	memset(comparison->is_traced + (derived->start - comparison->first_addr), 1, derived->end - derived->start);
	if (finding->instruction->is_filler) {
		comparison->last.end = derived->end;
		return;
	}

	if (!comparison->last_cfi || function_of(comparison, cfi) != function_of(comparison, comparison->last_cfi))
		comparison->has_cloned = false;
	kind = classify(comparison, finding, cfi);
	if (cfi != comparison->last_cfi || !are_alike(&row, &comparison->last) || kind != comparison->last_kind) {
		nr_rows[kind]++;
		if (kind == OTHER)
			report(comparison, derived, cfi);
	}
	comparison->last = row;
	comparison->last_cfi = cfi;
	comparison->last_sp = stack_pointer(comparison->machine, finding->state);
	comparison->last_kind = kind;
	if (kind == UNNOTED_MOVE)
		comparison->unnoted = cfi;
}

static void ignore(const struct function *function __attribute__((unused)), void *context __attribute__((unused)))
{
}

/* The PLT is described in another way. */
static void read_cfi(struct comparison *comparison, const struct eh_frame *frames, const struct range *plt)
{
	u64 reached = 0;

	vector_for_each(fde, &frames->fdes) {
		struct function function = { 0 };

		if (fde->start < reached || (fde->start >= plt->start && fde->start < plt->end))
			continue;
		require(cfi_run(&frames->commons.items[fde->common], fde->instructions, fde->start, fde->end, 0,
				&function));
		vector_for_each(span, &function.spans) {
			struct span *last = span > function.spans.items && comparison->cfi.count ?
					    &comparison->cfi.items[comparison->cfi.count - 1] : NULL;

			span->saves = (struct saves){ 0 };
			if (last && last->end == span->start && are_alike(last, span)) {
				last->end = span->end;
			} else if (span->kind != SPAN_INEXPRESSIBLE) {
				vector_push(&comparison->cfi, *span);
				vector_push(&comparison->function_starts, fde->start);
			}
		}
		reached = fde->end;
		free(function.spans.items);
	}
}

/* Padding that nothing reaches counts neither way. */
static void count_bytes(const struct comparison *comparison, const struct object *object)
{
	vector_for_each(span, &comparison->cfi) {
		for (u64 addr = span->start, end; addr < span->end; addr = end) {
			bool is_traced = comparison->is_traced[addr - comparison->first_addr];
			u64 size;

			for (end = addr;
			     end < span->end && comparison->is_traced[end - comparison->first_addr] == is_traced;)
				end++;
			size = is_traced ? end - addr : size_after_padding(object, addr, end - addr);
			nr_bytes += size;
			nr_covered += is_traced ? size : 0;
			if (verbose && size && !is_traced)
				printf("%s: function %#" PRIx64 " has no rule at %#" PRIx64 " for %" PRIu64 "\n",
				       comparison->path,
				       function_of(comparison, span), end - size, size);
		}
	}
}

static void compare(const char *path, const struct object *object, const struct eh_frame *frames)
{
	struct workshop workshop;
	struct comparison comparison = {
		.path = path, .machine = &workshop.machine, .entry_point = object->header.e_entry,
	};
	VECTOR(struct range) open = { 0 };
	struct text text;

	require(workshop_begin(&workshop, object) && text_read(&text, object));
	vector_for_each(range, &text.ranges)
		if (range->start < workshop.plt.start || range->start >= workshop.plt.end)
			vector_push(&open, *range);
	read_cfi(&comparison, frames, &workshop.plt);

	if (comparison.cfi.count && open.count) {
		comparison.first_addr = comparison.cfi.items->start;
		comparison.is_traced =
			calloc(comparison.cfi.items[comparison.cfi.count - 1].end - comparison.first_addr + 16, 1);
		require(comparison.is_traced);
		infer_rules(&workshop, &(struct task){
			.open = open.items, .nr_open = open.count, .take_function = ignore, .observe = observe,
			.context = &comparison,
		});
		require(!workshop.lacks_memory);
		count_bytes(&comparison, object);
	}
	free(comparison.is_traced);
	free(comparison.cfi.items);
	free(comparison.function_starts.items);
	free(open.items);
	text_free(&text);
	workshop_end(&workshop);
}

int main(int argc, char **argv)
{
	verbose = argc > 1 && !strcmp(argv[1], "-v");
	elf_version(EV_CURRENT);
	setlinebuf(stdout);
	for (int i = 1 + verbose; i < argc; i++) {
		struct eh_frame frames = { 0 };
		struct problem problem;
		struct object object;

		if (object_open(&object, argv[i], &problem) && object.arch->instruction_set &&
		    eh_frame_read(&(struct unwind_info){ .object = &object, .frames = &frames }))
			compare(argv[i], &object, &frames);
		free(frames.commons.items);
		free(frames.fdes.items);
		object_close(&object);
	}
	printf("%" PRIu64 " bytes, %" PRIu64 " covered", nr_bytes, nr_covered);
	for (int kind = 0; kind < NR_KINDS; kind++)
		printf(", %" PRIu64 " %s", nr_rows[kind], kind_names[kind]);
	putchar('\n');
	return 0;
}
