// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "table/derive.h"
#include "table/eh-frame.h"
#include "table/stubs.h"

/* In a program that is not position-independent, glibc has an empty function after _start. */
#define EMPTY_FUNCTION_SIZE 8

struct derivation {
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
static void try_crtstuff(struct derivation *derivation, const struct object *object, u64 text, u64 limit)
{
	u64 addr = roundup(MAX(derivation->reached, text), object->arch->crtstuff_alignment);

	if (addr < limit) {
		scan_crtstuff(object, addr, limit, &derivation->function);
		if (derivation->function.spans.count)
			derivation->crtstuff_to_come = object->arch->nr_crtstuff_with_cfi;
		emit(derivation, limit);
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

static void describe_fde(struct derivation *derivation, const struct object *object,
			 const struct cfi_common *common, const struct fde *fde)
{
	if (derivation->crtstuff_to_come) {
		derivation->crtstuff_to_come--;
		derivation->function.is_stub = true;
	}
	if (common->signal && is_sigreturn_stub(object, fde->start, fde->end))
		add_span(&derivation->function, fde->start, fde->end, SPAN_SIGNAL_TRAMPOLINE, NULL);
	else if (!cfi_run(common, fde->instructions, fde->start, fde->end, derivation->reached,
			  &derivation->function))
		derivation->lacks_memory = true;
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
	struct derivation derivation = { .visit = visit, .context = context, .function.is_stub = true };
	VECTOR(GElf_Shdr) stubs = { 0 };
	const GElf_Shdr *text = find_section(object, ".text");
	u64 text_start = text ? text->sh_addr : 0;
	size_t next_stub = 0;

	vector_for_each(section, &object->sections)
		if (is_stub_section(object, section))
			vector_push(&stubs, *section);
	vector_sort(&stubs, compare_addresses);

	/* Where there is CFI it wins; one more round picks up the stubs after the last. */
	for (size_t i = 0; i <= frames->fdes.count; i++) {
		const struct fde *fde = i < frames->fdes.count ? &frames->fdes.items[i] : NULL;
		u64 start = fde ? fde->start : UINT64_MAX;

		for (; next_stub < stubs.count && stubs.items[next_stub].sh_addr < start; next_stub++) {
			if (stubs.items[next_stub].sh_addr + stubs.items[next_stub].sh_size <= derivation.reached)
				continue;
			try_crtstuff(&derivation, object, text_start, stubs.items[next_stub].sh_addr);
			scan_stubs(object, &stubs.items[next_stub], &derivation.function);
			emit(&derivation, start);
		}
		try_crtstuff(&derivation, object, text_start, start);
		if (!fde || fde->end <= derivation.reached)
			continue;
		derivation.function.is_stub = is_from_start_file(object, frames, fde) ||
			(next_stub < stubs.count && lies_in(&stubs.items[next_stub], start)) ||
			(next_stub && lies_in(&stubs.items[next_stub - 1], start));
		describe_fde(&derivation, object, &frames->commons.items[fde->common], fde);
	}
	free(stubs.items);
	free(derivation.function.spans.items);
	if (derivation.lacks_memory || stubs.failed || derivation.function.spans.failed)
		return fail_for_memory(object->problem);
	return true;
}
