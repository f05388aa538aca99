// SPDX-License-Identifier: GPL-3.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "entries.h"
#include "table/derive.h"
#include "table/stubs.h"
#include "table/text.h"

/* Nearly every file has a little code without CFI, or data among its code. */
#define FEW_BYTES 512
#define SMALL_PERCENTAGE 10

struct auditor {
	struct audit *audit;
	const struct object *object;
	const GElf_Shdr *plt_got;
	struct text text;
	bool usable;
	u64 reached;		/* The end of the last function. */
	u32 next_entry;		/* No entry before this one reaches the code still to come. */
};

#define DEFECT(audit, ...) (snprintf((audit)->defect, sizeof((audit)->defect), __VA_ARGS__), false)

static const char *header_defect(enum sframe_status status)
{
	switch (status) {
	case SFRAME_BAD_MAGIC:
		return "bad magic number";
	case SFRAME_BAD_FLAGS:
		return "unknown flags";
	case SFRAME_UNSORTED:
		return "not sorted; lld concatenates tables instead of merging them";
	case SFRAME_TRUNCATED:
		return "cut short";
	default:
		return "for another architecture";
	}
}

static void find_own_table(struct audit *audit, const struct object *object)
{
	const GElf_Phdr *segment = find_segment(object, PT_GNU_SFRAME);

	audit->has_table = (segment && segment->p_memsz) || find_section(object, ".sframe");
	if (!segment || !segment->p_memsz) {
		strcpy(audit->defect,
		       audit->has_table ? "a .sframe section, but no PT_GNU_SFRAME segment" : "no table");
		return;
	}

	audit->memory = (struct sframe_memory){
		.bytes = loaded_bytes(object, segment->p_vaddr, segment->p_memsz),
		.addr = segment->p_vaddr,
		.size = segment->p_memsz,
	};
	if (!audit->memory.bytes)
		strcpy(audit->defect, "the PT_GNU_SFRAME segment is not loaded");
}

static bool open_table(struct audit *audit, const struct object *object)
{
	enum sframe_status status =
		sframe_open(&audit->table, &audit->memory, audit->memory.addr, audit->memory.size);

	if (status == SFRAME_BAD_VERSION)
		return DEFECT(audit, "unsupported version %u", audit->table.version);
	if (status != SFRAME_OK || audit->table.abi != object->abi)
		return DEFECT(audit, "%s", header_defect(status));

	audit->is_paged = audit->table.version == PAGED_VERSION;
	audit->table_size = audit->table.rows + audit->table.rows_size;
	return true;
}

static u64 pages_start(const struct sframe_table *table)
{
	return table->start + table->first_page;
}

static u64 pages_size(const struct sframe_table *table)
{
	return (u64)table->nr_pages * PAGED_PAGE_SIZE;
}

static bool validate_pages(struct auditor *auditor)
{
	const struct sframe_table *table = &auditor->audit->table;
	struct sframe_rule rule;

	for (u64 pc = pages_start(table); pc - pages_start(table) < pages_size(table); pc += rule.extent) {
		enum sframe_status status = sframe_lookup(table, pc, &rule);

		if (status == SFRAME_BAD_ENTRY)
			return DEFECT(auditor->audit, "the entry for %#" PRIx64 " is corrupt", pc);
		if (status != SFRAME_NO_ENTRY && !is_code(auditor->object, pc, 1))
			return DEFECT(auditor->audit, "the entry for %#" PRIx64 " is not in code", pc);
	}
	return true;
}

/* Also covers the entries that .eh_frame has nothing to say about. */
static bool validate_entries(struct auditor *auditor)
{
	u64 start, reached = 0, last_start = 0;
	struct sframe_rule rule;
	u32 size;

	if (auditor->audit->is_paged)
		return validate_pages(auditor);
	for (u32 nr = 0; sframe_entry_bounds(&auditor->audit->table, nr, &start, &size); nr++) {
		if (start < last_start || (size && start < reached))
			return DEFECT(auditor->audit, "the entry for %#" PRIx64
				      " is out of order or overlaps another", start);
		if (size && !is_code(auditor->object, start, size))
			return DEFECT(auditor->audit, "the entry for %#" PRIx64 " is not in code", start);
		last_start = start;
		reached = MAX(reached, start + size);

		for (u64 pc = start; pc < start + size; pc += rule.extent)
			if (sframe_lookup(&auditor->audit->table, pc, &rule) == SFRAME_BAD_ENTRY)
				return DEFECT(auditor->audit, "the entry for %#" PRIx64 " is corrupt", pc);
	}
	return true;
}

static enum sframe_status look_up_page(const struct sframe_table *table, u64 pc, struct sframe_rule *rule, u64 *end)
{
	enum sframe_status status = sframe_lookup(table, pc, rule);

	if (pc - pages_start(table) < pages_size(table))
		*end = pc + rule->extent;
	else
		*end = pc < pages_start(table) ? pages_start(table) : UINT64_MAX;
	return status;
}

/* Look PC up, and set *END to where the answer may change. */
static enum sframe_status look_up(struct auditor *auditor, u64 pc, struct sframe_rule *rule, u64 *end)
{
	enum sframe_status status;
	u64 start;
	u32 size;

	if (auditor->usable && auditor->audit->is_paged)
		return look_up_page(&auditor->audit->table, pc, rule, end);
	for (; auditor->usable && sframe_entry_bounds(&auditor->audit->table, auditor->next_entry, &start, &size);
	     auditor->next_entry++) {
		if (start + size <= pc)
			continue;
		if (start > pc) {
			*end = start;
			return SFRAME_NO_ENTRY;
		}
		status = sframe_lookup(&auditor->audit->table, pc, rule);
		*end = pc + rule->extent;
		return status;
	}
	*end = UINT64_MAX;
	return SFRAME_NO_ENTRY;
}

static void format_kind(char text[RULE_TEXT_SIZE], enum span_kind kind, const struct sframe_rule *rule)
{
	if (kind == SPAN_RULE)
		format_rule(text, rule);
	else
		strcpy(text, kind == SPAN_OUTERMOST ? "outermost frame" :
		       kind == SPAN_SIGNAL_TRAMPOLINE ? "signal trampoline" :
		       "a rule that SFrame cannot express");
}

/* A run of missing rules is one finding; its truth is that of its first address. */
static void record(struct audit *audit, const struct disagreement *found)
{
	struct disagreement *last = NULL;

	if (audit->disagreements.count)
		last = &audit->disagreements.items[audit->disagreements.count - 1];

	if (last && last->function == found->function && last->end == found->start &&
	    !strcmp(last->in_table, found->in_table) &&
	    (!found->in_table[0] || !strcmp(last->in_truth, found->in_truth)))
		last->end = found->end;
	else
		vector_push(&audit->disagreements, *found);
}

/* GNU ld describes .plt.got as it does the head of .plt, where one more word is pushed. */
static bool is_linkers_mistake(const struct auditor *auditor, u64 pc, const struct sframe_rule *rule)
{
	struct sframe_rule mistake = entry_rule(auditor->object->abi);

	mistake.cfa.offset += 8;
	return auditor->plt_got && pc - auditor->plt_got->sh_addr < auditor->plt_got->sh_size &&
	       same_rule(auditor->object->abi, rule, &mistake);
}

/*
 * A value can be in two places at once.  Where CFI that has since been dropped chose the other,
 * only a different distance from the same register is sure to be wrong.
 */
static bool may_be_equivalent(const struct auditor *auditor, const struct function *function, const struct span *truth,
			      const struct span *found)
{
	const struct sframe_location *a = &truth->rule.cfa, *b = &found->rule.cfa;

	if (truth->source == SOURCE_CFI || truth->corrects_cfi || function->is_stub || auditor->audit->is_paged ||
	    (found->kind != SPAN_RULE && found->kind != SPAN_OUTERMOST))
		return false;
	return truth->kind != SPAN_RULE || found->kind != SPAN_RULE || a->reg != b->reg || a->deref || b->deref ||
	       a->offset == b->offset;
}

static void note_disagreement(struct auditor *auditor, const struct function *function, const struct span *truth,
			      const struct span *found)
{
	struct disagreement disagreement = { function->spans.items[0].start, found->start, found->end, "", "",
					     truth->source };
	struct audit *audit = auditor->audit;
	u64 size = found->end - found->start;

	*(found->kind == SPAN_INEXPRESSIBLE ? &audit->missing : &audit->wrong) += size;
	if (found->kind == SPAN_INEXPRESSIBLE && function->is_stub)
		audit->usual_missing += size;
	if (found->kind == SPAN_RULE && is_linkers_mistake(auditor, found->start, &found->rule))
		audit->usual_wrong += size;
	if (!auditor->usable)
		return;

	if (found->kind != SPAN_INEXPRESSIBLE)
		format_kind(disagreement.in_table, found->kind, &found->rule);
	format_kind(disagreement.in_truth, truth->kind, &truth->rule);
	if (!strcmp(disagreement.in_table, disagreement.in_truth))
		strcpy(disagreement.in_table, "other places for saved registers");
	record(audit, &disagreement);
}

/* Does the table say of PC what SAVES does? */
static bool has_saves(const struct sframe_table *table, const struct arch *arch, u64 pc, const struct saves *saves)
{
	struct sframe_saves found, wanted = { 0 };
	unsigned int nr = 0;

	for (u32 left = arch->callee_saved; left; left &= left - 1)
		wanted.at[__builtin_ctz(left)] = saves->at[nr++];
	return sframe_lookup_saves(table, pc, &found) && !memcmp(&found, &wanted, sizeof(found));
}

static bool is_right(const struct auditor *auditor, const struct span *truth, const struct span *found)
{
	const struct audit *audit = auditor->audit;

	return found->kind == truth->kind &&
	       (truth->kind != SPAN_RULE ||
		(same_rule(auditor->object->abi, &found->rule, &truth->rule) &&
		 (!audit->is_paged ||
		  has_saves(&audit->table, auditor->object->arch, found->start, &truth->saves))));
}

static void audit_span(struct auditor *auditor, const struct function *function, const struct span *truth)
{
	bool needs_other_form = truth->kind == SPAN_RULE && needs_extension(&truth->rule) &&
				!auditor->audit->is_paged;
	struct audit *audit = auditor->audit;
	struct span found = { .end = truth->start };

	while (found.end < truth->end) {
		found.start = found.end;
		found.kind = span_kind_of(look_up(auditor, found.start, &found.rule, &found.end));
		found.end = MIN(found.end, truth->end);

		if (found.kind == SPAN_INEXPRESSIBLE && (truth->kind == SPAN_INEXPRESSIBLE || needs_other_form)) {
			audit->inexpressible += found.end - found.start;
			audit->extensible += needs_other_form ? found.end - found.start : 0;
		} else if (is_right(auditor, truth, &found)) {
			audit->right += found.end - found.start;
		} else if (may_be_equivalent(auditor, function, truth, &found)) {
			audit->unchecked += found.end - found.start;
		} else {
			note_disagreement(auditor, function, truth, &found);
		}
	}
}

static void note_source(struct audit *audit, const struct span *span)
{
	struct range *last = audit->wrong_cfi.count ? &audit->wrong_cfi.items[audit->wrong_cfi.count - 1] : NULL;

	if (span->kind != SPAN_INEXPRESSIBLE)
		audit->sources.bytes[span->source] += span->end - span->start;
	if (span->corrects_cfi && last && last->end == span->start)
		last->end = span->end;
	else if (span->corrects_cfi)
		vector_push(&audit->wrong_cfi, (struct range){ span->start, span->end });
}

/* Up to LIMIT no rule is known, so only a claim to be a signal trampoline can be checked. */
static void audit_undescribed(struct auditor *auditor, u64 limit)
{
	struct audit *audit = auditor->audit;

	for (u64 pc = auditor->reached, end; pc < limit; pc = end) {
		struct sframe_rule rule;
		enum span_kind kind = span_kind_of(look_up(auditor, pc, &rule, &end));

		end = MIN(end, limit);
		if (kind == SPAN_INEXPRESSIBLE) {
			audit->undescribed += text_between(&auditor->text, pc, end);
		} else if (kind != SPAN_SIGNAL_TRAMPOLINE || is_sigreturn_stub(auditor->object, pc, end)) {
			audit->unchecked += end - pc;
		} else {
			audit->wrong += end - pc;
			record(audit, &(struct disagreement){ pc, pc, end, "signal trampoline", "no entry",
							      SOURCE_INSTRUCTIONS });
		}
	}
}

static void audit_function(const struct function *function, void *context)
{
	struct auditor *auditor = context;

	audit_undescribed(auditor, function->spans.items[0].start);
	vector_for_each(span, &function->spans) {
		audit_span(auditor, function, span);
		note_source(auditor->audit, span);
		auditor->reached = span->end;
	}
}

/* AUDIT has the table's bytes, or a defect. */
static bool audit_bytes(struct audit *audit, const struct unwind_info *info)
{
	const struct object *object = info->object;
	struct auditor auditor = {
		.audit = audit, .object = object, .plt_got = find_section(object, ".plt.got"),
	};
	bool ok;

	auditor.usable = !audit->defect[0] && open_table(audit, object) && validate_entries(&auditor);
	ok = text_read(&auditor.text, object) && derive_rules(info, audit_function, &auditor);
	if (ok)
		audit_undescribed(&auditor, UINT64_MAX);
	text_free(&auditor.text);

	audit->sources.none = audit_text_size(audit);
	for (size_t i = 0; i < NR_SOURCES; i++)
		audit->sources.none -= audit->sources.bytes[i];
	return ok && ((!audit->disagreements.failed && !audit->wrong_cfi.failed) || fail_for_memory(object->problem));
}

bool audit_table(struct audit *audit, const struct unwind_info *info, const struct sframe_memory *table)
{
	*audit = (struct audit){ .has_table = table };
	if (table)
		audit->memory = *table;
	else
		find_own_table(audit, info->object);
	return !audit->has_table || audit_bytes(audit, info);
}

bool audit_sources(struct audit *audit, const struct unwind_info *info)
{
	return audit_bytes(audit, info);
}

void audit_free(struct audit *audit)
{
	free(audit->wrong_cfi.items);
	free(audit->disagreements.items);
}

u64 audit_text_size(const struct audit *audit)
{
	return audit->right + audit->wrong + audit->missing + audit->inexpressible + audit->unchecked +
	       audit->undescribed;
}

double audit_coverage(const struct audit *audit)
{
	return audit->defect[0] ? 0 : percentage_of(audit->right + audit->unchecked, audit_text_size(audit));
}

bool audit_is_limited(const struct audit *audit)
{
	u64 beyond_reach = audit->inexpressible + audit->undescribed;

	return beyond_reach > FEW_BYTES && percentage_of(beyond_reach, audit_text_size(audit)) > SMALL_PERCENTAGE;
}

bool audit_is_clean(const struct audit *audit)
{
	return !audit->defect[0] && !audit->wrong && !audit->missing;
}
