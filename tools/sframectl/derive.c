// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "derive.h"
#include "sigreturn.h"
#include "stubs.h"

struct derivation {
	function_visitor *visit;
	void *context;
	struct function function;
	u64 reached;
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
}

/* They begin .text, or follow the cold code and _start that linkers put first. */
static void try_crtstuff(struct derivation *derivation, const struct object *object, u64 text, u64 limit)
{
	u64 alignment = object->abi_id == SFRAME_ABI_AMD64 ? 16 : object->abi_id == SFRAME_ABI_S390X ? 8 : 4;
	u64 addr = roundup(MAX(derivation->reached, text), alignment);

	if (addr < limit) {
		scan_crtstuff(object, addr, limit, &derivation->function);
		emit(derivation, limit);
	}
}

static void describe_fde(struct derivation *derivation, const struct object *object,
			 const struct cfi_common *common, const struct fde *fde)
{
	if (common->signal && is_signal_trampoline(object, fde->start, fde->end))
		add_span(&derivation->function, fde->start, fde->end, SPAN_SIGNAL_TRAMPOLINE, NULL);
	else
		cfi_run(common, fde->instructions, fde->start, fde->end, derivation->reached,
			&derivation->function);
	emit(derivation, UINT64_MAX);
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const GElf_Shdr *)a)->sh_addr, ((const GElf_Shdr *)b)->sh_addr);
}

void derive_rules(const struct object *object, const struct eh_frame *frames,
		  function_visitor *visit, void *context)
{
	struct derivation derivation = { .visit = visit, .context = context };
	VECTOR(GElf_Shdr) stubs = { 0 };
	const GElf_Shdr *text = find_section(object, ".text");
	u64 text_start = text ? text->sh_addr : 0;
	size_t next_stub = 0;

	vector_for_each(section, &object->sections)
		if (is_stub_section(object, section))
			*vector_add(&stubs) = *section;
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
		if (fde && fde->end > derivation.reached)
			describe_fde(&derivation, object, &frames->commons.items[fde->common], fde);
	}
	free(stubs.items);
	free(derivation.function.spans.items);
}
