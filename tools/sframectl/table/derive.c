// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "table/correct.h"
#include "table/derive.h"
#include "table/stubs.h"
#include "table/text.h"
#include "table/uncharted.h"

/* In a program that is not position-independent, glibc has an empty function after _start. */
#define EMPTY_FUNCTION_SIZE 8

struct derivation {
	const struct object *object;
	struct uncharted *uncharted;
	size_t next_found;
	struct corrector corrector;
	u64 text_start;
	function_visitor *visit;
	void *context;
	struct function function;
	u64 reached;
	unsigned int crtstuff_to_come;
	bool lacks_memory;
};

/* Pass on the part of the function below LIMIT that nothing has described yet. */
static void emit(struct derivation *derivation, u64 limit)
{
	struct function *whole = &derivation->function, part = *whole;

	while (part.spans.count && part.spans.items[0].end <= derivation->reached) {
		part.spans.items++;
		part.spans.count--;
	}
	while (part.spans.count && part.spans.items[part.spans.count - 1].start >= limit)
		part.spans.count--;

	if (part.spans.count && derivation->reached < limit) {
		struct span *first = part.spans.items, *last = first + part.spans.count - 1;

		if (first->start < derivation->reached)
			first->start = derivation->reached;
		if (last->end > limit)
			last->end = limit;
		derivation->visit(&part, derivation->context);
		derivation->reached = last->end;
	}
	whole->spans.count = 0;
	whole->uses_key_b = false;
	whole->is_stub = true;
}

/* They begin .text, or follow the cold code and _start that linkers put first. */
static void try_crtstuff(struct derivation *derivation, u64 limit)
{
	const struct object *object = derivation->object;
	u64 addr = roundup(MAX(derivation->reached, derivation->text_start), object->arch->crtstuff_alignment);

	if (addr < limit) {
		scan_crtstuff(object, addr, limit, &derivation->function);
		if (derivation->function.spans.count)
			derivation->crtstuff_to_come = object->arch->nr_crtstuff_with_cfi;
		emit(derivation, limit);
	}
}

/* Up to LIMIT, where a stub section or an FDE begins. */
static void describe_gap(struct derivation *derivation, u64 limit)
{
	const struct uncharted *uncharted = derivation->uncharted;

	try_crtstuff(derivation, limit);
	for (; uncharted && derivation->next_found < uncharted->functions.count; derivation->next_found++) {
		const struct found_function *found = &uncharted->functions.items[derivation->next_found];
		u64 before = derivation->reached;

		if (found->start >= limit)
			break;
		for (size_t i = 0; i < found->nr_spans; i++)
			append_span(&derivation->function, &uncharted->spans.items[found->first_span + i]);
		derivation->function.uses_key_b = found->uses_key_b;
		derivation->function.is_stub = false;
		emit(derivation, limit);
		if (derivation->reached != before)
			try_crtstuff(derivation, limit);
	}
}

static bool lies_in(const GElf_Shdr *section, u64 addr)
{
	return addr - section->sh_addr < section->sh_size;
}

static bool holds_entry_point(const struct object *object, const struct fde *fde)
{
	return object->header.e_entry - fde->start < fde->end - fde->start;
}

static bool is_from_start_file(const struct object *object, const struct eh_frame *frames,
			       const struct fde *fde)
{
	return holds_entry_point(object, fde) ||
	       (fde > frames->fdes.items && holds_entry_point(object, fde - 1) &&
		fde->end - fde->start <= EMPTY_FUNCTION_SIZE);
}

static void describe_fde(struct derivation *derivation, const struct cfi_common *common, const struct fde *fde)
{
	if (derivation->crtstuff_to_come) {
		derivation->crtstuff_to_come--;
		derivation->function.is_stub = true;
	}
	if (common->signal && is_sigreturn_stub(derivation->object, fde->start, fde->end))
		append_span(&derivation->function,
			    &(struct span){ fde->start, fde->end, SPAN_SIGNAL_TRAMPOLINE, .source = SOURCE_CFI });
	else if (!cfi_run(common, fde->instructions, fde->start, fde->end, derivation->reached,
			  &derivation->function))
		derivation->lacks_memory = true;
	else if (derivation->corrector.workshop && fde->start >= derivation->reached)
		correct_function(&derivation->corrector, fde, &derivation->function);
	emit(derivation, UINT64_MAX);
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const GElf_Shdr *)a)->sh_addr, ((const GElf_Shdr *)b)->sh_addr);
}

bool derive_rules(const struct unwind_info *info, function_visitor *visit, void *context)
{
	const struct eh_frame *frames = info->frames;
	const struct object *object = info->object;
	const GElf_Shdr *text = find_section(object, ".text");
	struct derivation derivation = {
		.object = object, .uncharted = info->uncharted, .text_start = text ? text->sh_addr : 0,
		.visit = visit, .context = context, .function.is_stub = true,
	};
	VECTOR(GElf_Shdr) stubs = { 0 };
	size_t next_stub = 0;

	if (info->uncharted && object->arch->instruction_set && frames->fdes.count)
		derivation.corrector = (struct corrector){
			.workshop = &info->uncharted->workshop,
			.next = frames->fdes.items, .end = frames->fdes.items + frames->fdes.count,
			.allowance = info->is_hasty ? HASTY_ALLOWANCE : UINT64_MAX,
		};
	vector_for_each(section, &object->sections)
		if (is_stub_section(object, section))
			vector_push(&stubs, *section);
	vector_sort(&stubs, compare_addresses);

	/* Where there is CFI it wins; one more round picks up the stubs after the last. */
	for (size_t i = 0; i <= frames->fdes.count; i++) {
		const struct fde *fde = i < frames->fdes.count ? &frames->fdes.items[i] : NULL;
		u64 start = fde ? fde->start : UINT64_MAX;

		if (i + FUNCTIONS_AHEAD < frames->fdes.count)
			prefetch_code(object, fde[FUNCTIONS_AHEAD].end);
		for (; next_stub < stubs.count && stubs.items[next_stub].sh_addr < start; next_stub++) {
			if (stubs.items[next_stub].sh_addr + stubs.items[next_stub].sh_size <= derivation.reached)
				continue;
			describe_gap(&derivation, stubs.items[next_stub].sh_addr);
			scan_stubs(object, &stubs.items[next_stub], &derivation.function);
			emit(&derivation, start);
		}
		describe_gap(&derivation, start);
		if (!fde || fde->end <= derivation.reached)
			continue;
		derivation.function.is_stub = is_from_start_file(object, frames, fde) ||
			(next_stub < stubs.count && lies_in(&stubs.items[next_stub], start)) ||
			(next_stub && lies_in(&stubs.items[next_stub - 1], start));
		describe_fde(&derivation, &frames->commons.items[fde->common], fde);
	}
	free(stubs.items);
	free(derivation.function.spans.items);
	if (derivation.lacks_memory || stubs.failed || derivation.function.spans.failed ||
	    (info->uncharted && info->uncharted->workshop.lacks_memory))
		return fail_for_memory(object->problem);
	return true;
}
