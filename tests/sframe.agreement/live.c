// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: live [-v] FILE...
 * Take each file for a process's memory, of which nothing is known but some addresses that walks have
 * missed: the first call in each page, or else its first instruction.  Hold the rules that
 * the lender would give against the CFI, at every instruction that has a check.
 *
 * Only where both go by the same register can they be compared.
 */
#include <inttypes.h>
#include <stdio.h>

#include "arch/instruction.h"
#include "check.h"
#include "live/answer.h"
#include "table/cfi.h"
#include "table/eh-frame.h"

struct sample {
	u64 addr;
	bool is_return;
	struct sframe_rule rule;
};

static struct object object;
static VECTOR(struct sample) samples;
static u64 nr_addresses, nr_covered, nr_compared, nr_wrong;
static bool verbose;

static void read_file_page(u64 start, struct memory_page *page, void *context __attribute__((unused)))
{
	vector_for_each(segment, &object.segments) {
		u64 from = max(start, segment->p_vaddr), to = min(start + CODE_PAGE, segment->p_vaddr + segment->p_filesz);

		if (segment->p_type != PT_LOAD || from >= to)
			continue;
		memcpy(page->bytes + (from - start), object.bytes + segment->p_offset + (from - segment->p_vaddr), to - from);
		page->mapping = (struct range){ page_start(segment->p_vaddr), segment->p_vaddr + segment->p_filesz };
		page->is_executable |= segment->p_flags & PF_X;
	}
}

static void add_samples(const struct span *span, void *decoder)
{
	const struct instruction_set *set = object.arch->instruction_set;
	struct instruction instruction;

	for (u64 addr = span->start; span->kind == SPAN_RULE && addr < span->end; addr += instruction.size) {
		const struct code code = loaded_code(&object, addr, span->end - addr);

		if (!code.size || !set->decode(decoder, &code, &instruction))
			return;
		if (!instruction.is_filler && instruction.flow != FLOW_TRAP)
			vector_push(&samples, (struct sample){ addr, false, span->rule });
		if (instruction.flow == FLOW_CALL)
			vector_push(&samples, (struct sample){ addr + instruction.size - 1, true, span->rule });
	}
}

static bool is_checked(const struct page_record *record, u64 addr)
{
	for (size_t i = 0; i < record->nr_checks; i++)
		if (record->checks[i].block == addr % CODE_PAGE / STACKTRACE_CODE_BLOCK &&
		    record->checks[i].addresses >> addr % STACKTRACE_CODE_BLOCK & 1)
			return true;
	return false;
}

static bool differ(const struct sframe_location *a, const struct sframe_location *b)
{
	return a->base == b->base && a->deref == b->deref && a->offset != b->offset;
}

static void compare(const struct page_record *record, size_t size, void *first)
{
	const u8 *bytes = (const u8 *)(record->checks + record->nr_checks);
	const struct sample *sample = first;
	struct sframe_table table;

	require(sframe_open_bytes(&table, bytes, (const u8 *)record + size - bytes) == SFRAME_OK);
	for (; sample < samples.items + samples.count && page_start(sample->addr) == record->page; sample++) {
		char ours[RULE_TEXT_SIZE], theirs[RULE_TEXT_SIZE];
		struct sframe_rule rule;

		if (!is_checked(record, sample->addr) ||
		    sframe_lookup(&table, sample->addr - record->page + table.start, &rule) != SFRAME_OK)
			continue;
		nr_covered++;
		if (rule.cfa.reg != sample->rule.cfa.reg || rule.cfa.deref != sample->rule.cfa.deref)
			continue;
		nr_compared++;
		if (!differ(&rule.cfa, &sample->rule.cfa) && !differ(&rule.ra, &sample->rule.ra) &&
		    !differ(&rule.fp, &sample->rule.fp))
			continue;
		nr_wrong++;
		format_rule(ours, &rule);
		format_rule(theirs, &sample->rule);
		if (verbose)
			printf("%#" PRIx64 ": derived %s; CFI %s\n", sample->addr, ours, theirs);
	}
}

static void ask_for_each_page(void)
{
	for (struct sample *first = samples.items, *end; first < samples.items + samples.count; first = end) {
		struct snapshot snapshot = { .read = read_file_page };
		const struct sample *missed = first;

		for (end = first; end < samples.items + samples.count && page_start(end->addr) == page_start(first->addr); end++)
			if (end->is_return && !missed->is_return)
				missed = end;
		nr_addresses += end - first;
		answer_misses(&object, &snapshot, &(struct stacktrace_miss){ missed->addr, .flags = missed->is_return }, 1,
			      &(struct page_client){ .take = compare, .context = first });
		free_snapshot(&snapshot);
	}
}

static void read_samples(const struct eh_frame *frames)
{
	void *decoder = object.arch->instruction_set->open_decoder();

	require(decoder);
	samples.count = 0;
	vector_for_each(fde, &frames->fdes) {
		struct function function = { 0 };

		require(cfi_run(&frames->commons.items[fde->common], fde->instructions, fde->start, fde->end, 0, &function));
		vector_for_each(span, &function.spans)
			add_samples(span, decoder);
		free(function.spans.items);
	}
	object.arch->instruction_set->close_decoder(decoder);
}

int main(int argc, char **argv)
{
	verbose = argc > 1 && !strcmp(argv[1], "-v");
	elf_version(EV_CURRENT);
	for (int i = 1 + verbose; i < argc; i++) {
		struct eh_frame frames = { 0 };
		struct problem problem;

		require(object_open(&object, argv[i], &problem) &&
			eh_frame_read(&(struct unwind_info){ .object = &object, .frames = &frames }));
		read_samples(&frames);
		ask_for_each_page();
		free(frames.commons.items);
		free(frames.fdes.items);
		object_close(&object);
	}
	printf("%" PRIu64 " addresses, %" PRIu64 " covered, %" PRIu64 " compared, %" PRIu64 " wrong\n", nr_addresses,
	       nr_covered, nr_compared, nr_wrong);
	return 0;
}
