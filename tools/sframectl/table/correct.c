// SPDX-License-Identifier: GPL-3.0-or-later
#include <sys/param.h>

#include "table/correct.h"

/* Hand-written code comes in runs. */
#define NEIGHBOURHOOD (64 * 1024)

#define SMALLEST_INTERPRETER 4096

struct correction {
	const struct machine *machine;
	const struct function *function;

	/* Where the CFI is shown to be wrong, and where it is only not shown to be right. */
	VECTOR(struct span) replacements, likely_replacements;
	bool loses_frame;

	/* Of the last instruction, if its CFI was right. */
	const struct span *confirmed;
};

static bool is_usual(const struct sframe_abi *abi, const struct span *span)
{
	return span->kind == SPAN_RULE && !needs_extension(&span->rule) &&
	       (span->rule.cfa.reg == abi->sp_reg || span->rule.cfa.reg == abi->fp_reg);
}

/* CFI that says that nothing ever changes, or that has a rule which compilers seldom need. */
static bool is_suspect(const struct sframe_abi *abi, const struct function *function)
{
	vector_for_each(span, &function->spans)
		if (!is_usual(abi, span))
			return true;
	return function->spans.count == 1;
}

static bool begins_as_called(const struct sframe_abi *abi, const struct function *function)
{
	const struct sframe_rule entry = entry_rule(abi);

	return function->spans.count && function->spans.items->kind == SPAN_RULE &&
	       same_rule(abi, &function->spans.items->rule, &entry);
}

/*
 * GCC goes on saying that it is saved where it points, after an epilogue has
 * restored it.  The kernel allows for that.
 */
static bool saves_fp_through_itself(const struct sframe_abi *abi, const struct span *cfi)
{
	return cfi->kind == SPAN_RULE && cfi->rule.fp.base == SFRAME_FROM_REG && cfi->rule.fp.reg == abi->fp_reg;
}

static int compare_with_span(const void *key, const void *item)
{
	const struct span *span = item;
	u64 addr = *(const u64 *)key;

	return addr < span->start ? -1 : addr >= span->end;
}

static void judge_instruction(const struct finding *finding, void *context)
{
	struct correction *correction = context;
	const struct machine *machine = correction->machine;
	const struct function *function = correction->function;
	const struct span *cfi = correction->confirmed;
	struct span replacement;
	enum verdict verdict;

	if (finding->is_as_before && cfi && !compare_with_span(&finding->span->start, cfi))
		return;
	cfi = bsearch(&finding->span->start, function->spans.items, function->spans.count, sizeof(*cfi),
		      compare_with_span);
	replacement = *finding->span;
	correction->confirmed = NULL;
	correction->loses_frame |= replacement.kind != SPAN_RULE;
	if (!finding->is_proved || !cfi)
		return;

	/* Of a frame pointer that is in its register, CFI can also know a copy that has been popped. */
	verdict = judge_span(machine, finding->state, saves_fp_through_itself(machine->abi, cfi) ||
			     (cfi->rule.fp.base != SFRAME_UNCHANGED && replacement.rule.fp.base == SFRAME_UNCHANGED),
			     cfi);
	replacement.corrects_cfi = cfi->kind == SPAN_RULE;
	if (verdict == RULE_HOLDS)
		correction->confirmed = cfi;
	else if (verdict == RULE_FAILS)
		vector_push(&correction->replacements, replacement);
	else if (verdict == RULE_MAY_HOLD && replacement.kind == SPAN_RULE && cfi->kind != SPAN_OUTERMOST &&
		 !cfi->rule.cfa_index_scale && !cfi->rule.anchor.nr_loads)
		vector_push(&correction->likely_replacements, replacement);
}

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->start, ((const struct span *)b)->start);
}

/* Append what the spans from *NEXT on say from START to END. */
static void copy_spans(struct function *to, const struct span **next, u64 start, u64 end)
{
	while (start < end) {
		struct span part;

		while ((*next)->end <= start)
			++*next;
		part = **next;
		part.start = start;
		start = part.end = MIN(part.end, end);
		append_span(to, &part);
	}
}

static void apply(struct correction *correction, struct function *function, const struct range *range)
{
	struct function corrected = { .uses_key_b = function->uses_key_b };
	const struct span *next = function->spans.items;
	u64 reached = range->start;

	vector_sort(&correction->replacements, compare_spans);
	vector_for_each(replacement, &correction->replacements) {
		copy_spans(&corrected, &next, reached, replacement->start);
		append_span(&corrected, replacement);
		reached = replacement->end;
	}
	copy_spans(&corrected, &next, reached, range->end);
	free(function->spans.items);
	*function = corrected;
}

/*
 * An interpreter in assembly can have one rule for all its code, that of its frame.  The
 * subroutines among that code then have it too.
 */
static bool may_be_interpreter(const struct sframe_abi *abi, const struct function *function)
{
	const struct span *only = function->spans.items;

	return function->spans.count == 1 && only->end - only->start >= SMALLEST_INTERPRETER && is_usual(abi, only) &&
	       only->rule.cfa.reg == abi->sp_reg && !begins_as_called(abi, function);
}

/* A subroutine that has popped its return address is back in the interpreter's frame, for which the CFI is right. */
static void judge_subroutine(const struct finding *finding, void *context)
{
	const struct correction *correction = context;
	const struct sframe_rule entry = entry_rule(correction->machine->abi);

	if (finding->span->kind == SPAN_RULE && same_location(&finding->span->rule.ra, &entry.ra, SFRAME_NO_REG))
		judge_instruction(finding, context);
}

/* Return true if the CFI is wrong, or if it may be and is left out. */
static bool correct(struct corrector *corrector, struct function *function)
{
	struct workshop *workshop = corrector->workshop;
	const struct range range = { function->spans.items[0].start,
				     function->spans.items[function->spans.count - 1].end };
	const bool is_interpreter = may_be_interpreter(workshop->machine.abi, function);
	bool (*trace)(struct workshop *, const struct task *) = is_interpreter ? trace_inner_functions :
								 trace_one_function;
	struct correction correction = {
		.machine = &workshop->machine, .function = function, .loses_frame = is_interpreter,
	};
	struct task task = { .open = &range, .nr_open = 1, .context = &correction };

	if (range.end - range.start > corrector->allowance) {
		if (function->spans.count == 1 && !trace(workshop, &task))
			return false;
		function->spans.count = 0;
		add_span(function, range.start, range.end, SPAN_INEXPRESSIBLE, NULL);
		return true;
	}
	task.observe = is_interpreter ? judge_subroutine : judge_instruction;
	if (trace(workshop, &task))
		corrector->allowance -= range.end - range.start;

	/* A function that switches stacks, as longjmp does, has CFI for a frame that its instructions do not show. */
	if (!correction.loses_frame)
		vector_for_each(replacement, &correction.likely_replacements)
			vector_push(&correction.replacements, *replacement);
	if (correction.replacements.count)
		apply(&correction, function, &range);

	workshop->lacks_memory |= correction.replacements.failed || correction.likely_replacements.failed;
	free(correction.replacements.items);
	free(correction.likely_replacements.items);
	return correction.replacements.count;
}

/* A CFA that is loaded and then added to.  Looking for its bytes is much quicker than running the CFI twice. */
static bool is_hand_written(const struct fde *fde)
{
	static const u8 ending[] = { DW_OP_deref, DW_OP_plus_uconst };
	const u8 *start = fde->instructions.at;
	const size_t size = fde->instructions.end - start;
	const u8 *expression = memchr(start, DW_CFA_def_cfa_expression, size);
	const u8 *found = expression ? memmem(start, size, ending, sizeof(ending)) : NULL;

	return found && found > expression;
}

void correct_function(struct corrector *corrector, const struct fde *fde, struct function *function)
{
	const struct sframe_abi *abi = corrector->workshop->machine.abi;

	for (; corrector->next < corrector->end && corrector->next->start < fde->start + NEIGHBOURHOOD;
	     corrector->next++)
		if (is_hand_written(corrector->next))
			corrector->suspicious_until = MAX(corrector->suspicious_until,
							  corrector->next->end + NEIGHBOURHOOD);

	if (function->spans.failed || function->is_stub)
		return;
	if (!begins_as_called(abi, function)) {
		if (may_be_interpreter(abi, function))
			correct(corrector, function);
	} else if (is_suspect(abi, function)) {
		if (correct(corrector, function))
			corrector->suspicious_until = MAX(corrector->suspicious_until, fde->end + NEIGHBOURHOOD);
	} else if (fde->start < corrector->suspicious_until) {
		correct(corrector, function);
	}
}
