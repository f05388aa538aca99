// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "entries.h"
#include "table/derive.h"
#include "table/encode.h"
#include "table/paged.h"
#include "table/stubs.h"
#include "table/text.h"

/* The kernel searches an entry's rows one by one, so a long function gets several. */
#define MAX_ROWS_PER_ENTRY 128

#define FUNC_KEY_B 0x20
#define X86_RA_OFFSET (-8)

struct words {
	unsigned int count, width_code;
	u32 values[ROW_MAX_WORDS];
};

static void append(struct new_table *table, u64 value, unsigned int size)
{
	u8 *out = vector_try_extend(&table->rows, size);

	if (out)
		put_number(table->object->abi, out, value, size);
}

static unsigned int width_code(u32 value)
{
	return value <= UINT8_MAX ? 0 : value <= UINT16_MAX ? 1 : 2;
}

static void add_word(struct words *words, u32 value, unsigned int code)
{
	words->values[words->count++] = value;
	if (code > words->width_code)
		words->width_code = code;
}

static void add_offset(struct words *words, s32 offset)
{
	add_word(words, offset, width_code(2 * (u32)(offset < 0 ? ~offset : offset)));
}

static bool is_saved(const struct sframe_location *location)
{
	return location->base == SFRAME_FROM_CFA && location->offset;
}

static bool has_fixed_ra(const struct sframe_abi *abi)
{
	return abi->ra_reg == SFRAME_NO_REG;
}

/* Does the return address need no words? */
static bool ra_is_implied(const struct sframe_abi *abi, const struct sframe_location *ra)
{
	return has_fixed_ra(abi) ? is_saved(ra) && ra->offset == X86_RA_OFFSET :
				   ra->base == SFRAME_UNCHANGED;
}

static bool fits_default_row(const struct sframe_abi *abi, const struct sframe_rule *rule)
{
	bool fp_saved = is_saved(&rule->fp);

	if (rule->cfa.deref || (rule->cfa.reg != abi->sp_reg && rule->cfa.reg != abi->fp_reg) ||
	    (!fp_saved && rule->fp.base != SFRAME_UNCHANGED))
		return false;
	if (has_fixed_ra(abi))
		return ra_is_implied(abi, &rule->ra);

	/* Only s390x has a padding word for a frame pointer that is saved first. */
	return is_saved(&rule->ra) ||
	       (ra_is_implied(abi, &rule->ra) && (!fp_saved || abi == sframe_abi(SFRAME_ABI_S390X)));
}

static s32 stored_cfa_offset(const struct sframe_abi *abi, const struct sframe_rule *rule)
{
	return ((s64)rule->cfa.offset - abi->sp_bias) / abi->cfa_scale;
}

static void default_words(const struct sframe_abi *abi, const struct sframe_rule *rule,
			  struct words *words)
{
	add_offset(words, stored_cfa_offset(abi, rule));
	if (!has_fixed_ra(abi) && (is_saved(&rule->ra) || is_saved(&rule->fp)))
		add_offset(words, rule->ra.offset);
	if (is_saved(&rule->fp))
		add_offset(words, rule->fp.offset);
}

static void add_flexible(struct words *words, const struct sframe_location *location, s32 offset)
{
	u32 control = location->deref ? CONTROL_DEREF : 0;

	if (location->base == SFRAME_FROM_REG)
		control |= CONTROL_FROM_REG | location->reg << CONTROL_REG_SHIFT;
	add_word(words, control, width_code(control));
	add_offset(words, offset);
}

static void flexible_words(const struct sframe_abi *abi, const struct sframe_rule *rule,
			   struct words *words)
{
	bool has_fp = rule->fp.base != SFRAME_UNCHANGED;

	add_flexible(words, &rule->cfa, stored_cfa_offset(abi, rule));
	if (!ra_is_implied(abi, &rule->ra))
		add_flexible(words, &rule->ra, rule->ra.offset);
	else if (has_fp)
		add_word(words, 0, 0);
	if (has_fp)
		add_flexible(words, &rule->fp, rule->fp.offset);
}

static void add_anchor(struct words *words, const struct sframe_anchor *anchor)
{
	add_word(words, anchor->reg, 0);
	add_word(words, anchor->nr_loads, 0);
	for (unsigned int nr = 0; nr < anchor->nr_loads; nr++)
		add_offset(words, anchor->offsets[nr]);
}

static void add_row(struct new_table *table, const struct span *span, u8 type)
{
	const struct sframe_abi *abi = table->object->abi;
	struct words words = { 0 };
	u8 info = 0;

	if (span->kind == SPAN_RULE) {
		if (type == FUNC_TYPE_EXTENDED) {
			u32 index = span->rule.cfa_index | span->rule.cfa_index_scale << INDEX_SCALE_SHIFT;

			add_offset(&words, span->rule.cfa_addend);
			add_word(&words, index, width_code(index));
		} else if (type == FUNC_TYPE_ANCHORED) {
			add_anchor(&words, &span->rule.anchor);
		}
		(type == FUNC_TYPE_DEFAULT ? default_words : flexible_words)(abi, &span->rule, &words);
		info |= span->rule.ra_signed ? ROW_RA_SIGNED : 0;
		info |= span->rule.cfa.reg != abi->fp_reg ? ROW_CFA_FROM_SP : 0;
	}

	append(table, info | words.count << ROW_NR_WORDS_SHIFT | words.width_code << ROW_WIDTH_SHIFT, 1);
	for (unsigned int i = 0; i < words.count; i++)
		append(table, words.values[i], 1 << words.width_code);
}

/* Neighbours can differ in no more than their source, or the registers that they save. */
static bool begins_row(const struct span *spans, size_t i)
{
	return spans[i].kind != SPAN_SIGNAL_TRAMPOLINE &&
	       (!i || spans[i].kind != spans[i - 1].kind ||
		(spans[i].kind == SPAN_RULE && !same_rule(NULL, &spans[i].rule, &spans[i - 1].rule)));
}

static u8 type_for(const struct sframe_abi *abi, const struct span *span)
{
	if (span->kind != SPAN_RULE || fits_default_row(abi, &span->rule))
		return FUNC_TYPE_DEFAULT;
	if (span->rule.anchor.nr_loads)
		return FUNC_TYPE_ANCHORED;
	return needs_extension(&span->rule) ? FUNC_TYPE_EXTENDED : FUNC_TYPE_FLEXIBLE;
}

/* SPANS are either one signal trampoline, or rules and outermost frames. */
static void add_entry(struct new_table *table, const struct span *spans, size_t count,
		      bool uses_key_b)
{
	u64 start = spans[0].start, size = spans[count - 1].end - start;
	bool signal = spans[0].kind == SPAN_SIGNAL_TRAMPOLINE;
	unsigned int nr_rows = 0, pc_code = 0;
	u8 type = FUNC_TYPE_DEFAULT;

	for (size_t i = 0; i < count; i++) {
		table->sources.bytes[spans[i].source] += spans[i].end - spans[i].start;
		if (!begins_row(spans, i))
			continue;
		nr_rows++;
		pc_code = width_code(spans[i].start - start);
		type = MAX(type, type_for(table->object->abi, &spans[i]));
		signal |= spans[i].kind == SPAN_RULE && spans[i].rule.signal;
	}

	vector_push(&table->index, (struct index_entry){ start, size, table->rows.count });
	table->covered_bytes += size;
	table->nr_rows += nr_rows;
	append(table, nr_rows, 2);
	append(table, pc_code | (signal ? FUNC_SIGNAL : 0) | (uses_key_b ? FUNC_KEY_B : 0), 1);
	append(table, type, 1);
	append(table, 0, 1);

	for (size_t i = 0; i < count; i++) {
		if (begins_row(spans, i)) {
			append(table, spans[i].start - start, 1 << pc_code);
			add_row(table, &spans[i], type);
		}
	}
}

static void add_saves(struct new_table *table, const struct saves *saves)
{
	u32 left = table->object->arch->callee_saved;
	unsigned int count = 0;

	for (int nr = 0; nr < __builtin_popcount(left); nr++)
		count += !!saves->at[nr];
	append(table, count, 1);
	for (unsigned int nr = 0; left; nr++, left &= left - 1) {
		if (saves->at[nr]) {
			append(table, __builtin_ctz(left), 1);
			append(table, (u16)saves->at[nr], 2);
		}
	}
}

/* Return its number. */
static u32 add_paged_rule(struct new_table *table, const struct span *span)
{
	u8 type = type_for(table->object->abi, span), flags = 0;
	size_t from = table->rows.count;

	if (span->kind == SPAN_SIGNAL_TRAMPOLINE)
		flags = PAGED_SIGNAL | PAGED_NO_ROW;
	else if (span->kind == SPAN_RULE && span->rule.signal)
		flags = PAGED_SIGNAL;
	append(table, type | flags, 1);
	add_row(table, span, type);
	add_saves(table, span->kind == SPAN_RULE ? &span->saves : &(struct saves){ 0 });
	return number_rule(table, from);
}

static void add_paged_span(struct new_table *table, const struct span *span)
{
	u32 *rule;

	if (span->kind == SPAN_INEXPRESSIBLE) {
		table->inexpressible_bytes += span->end - span->start;
		return;
	}
	table->sources.bytes[span->source] += span->end - span->start;
	table->covered_bytes += span->end - span->start;
	table->nr_rows++;

	rule = rule_number_for(table->paged, span);
	if (!*rule)
		*rule = add_paged_rule(table, span);
	add_changes(table->paged, span, *rule);
}

/* Can the published format express it? */
static bool is_row(const struct span *span)
{
	return span->kind == SPAN_OUTERMOST || (span->kind == SPAN_RULE && !needs_extension(&span->rule));
}

/* The mark of a signal frame is an entry's. */
static bool can_share_entry(const struct span *a, const struct span *b)
{
	return a->kind != SPAN_RULE || b->kind != SPAN_RULE || a->rule.signal == b->rule.signal;
}

/* An address whose rule cannot be stored becomes a gap between two entries. */
void add_entries(struct new_table *table, const struct function *function)
{
	const struct span *span = function->spans.items, *end = span + function->spans.count;

	for (size_t count; span < end; span += count) {
		count = 1;
		while (is_row(span) && span + count < end && is_row(span + count) &&
		       can_share_entry(span + count - 1, span + count) && count < MAX_ROWS_PER_ENTRY)
			count++;

		if (is_row(span) || span->kind == SPAN_SIGNAL_TRAMPOLINE)
			add_entry(table, span, count, function->uses_key_b);
		else
			table->inexpressible_bytes += span->end - span->start;
	}
}

struct encoder {
	struct new_table *table;
	const struct sframe_table *old;
	u32 next_old;
	struct text text;
	u64 reached;
	bool lacks_memory;
};

static void add_next(struct encoder *encoder, const struct function *function)
{
	encoder->table->undescribed_bytes +=
		text_between(&encoder->text, encoder->reached, function->spans.items[0].start);
	if (!encoder->table->paged)
		add_entries(encoder->table, function);
	else
		vector_for_each(span, &function->spans)
			add_paged_span(encoder->table, span);
	encoder->reached = function->spans.items[function->spans.count - 1].end;
}

/* The control word for that would be 0, which means that no offset follows. */
static bool is_offset_from_cfa(const struct sframe_location *location)
{
	return location->base == SFRAME_FROM_CFA && !location->deref;
}

static void keep_old_rules(struct encoder *encoder, u64 start, u64 end)
{
	struct function function = { 0 };
	struct span span = { .end = start, .source = SOURCE_CFI, .saves = all_lost() };

	while (span.end < end) {
		span.start = span.end;
		span.kind = span_kind_of(sframe_lookup(encoder->old, span.start, &span.rule));
		span.end = MIN(span.start + span.rule.extent, end);
		if (span.kind == SPAN_SIGNAL_TRAMPOLINE && !is_sigreturn_stub(encoder->table->object, start, end))
			span.kind = SPAN_INEXPRESSIBLE;
		if (span.kind == SPAN_RULE && (is_offset_from_cfa(&span.rule.ra) || is_offset_from_cfa(&span.rule.fp)))
			span.kind = SPAN_INEXPRESSIBLE;
		append_span(&function, &span);
	}
	if (function.spans.count)
		add_next(encoder, &function);
	encoder->lacks_memory |= function.spans.failed;
	free(function.spans.items);
}

/* Code that was built without .eh_frame can have old entries, so keep what they say of the gap up to LIMIT. */
static void keep_old_entries(struct encoder *encoder, u64 limit)
{
	u64 start;
	u32 size;

	for (; encoder->old && sframe_entry_bounds(encoder->old, encoder->next_old, &start, &size) &&
	       start < limit; encoder->next_old++) {
		keep_old_rules(encoder, MAX(start, encoder->reached), MIN(start + size, limit));
		if (start + size > limit)
			break;
	}
}

static void add_function(const struct function *function, void *context)
{
	struct encoder *encoder = context;

	keep_old_entries(encoder, function->spans.items[0].start);
	add_next(encoder, function);
}

static bool add_all(struct encoder *encoder, const struct unwind_info *info)
{
	struct new_table *table = encoder->table;

	if (!derive_rules(info, add_function, encoder))
		return false;
	keep_old_entries(encoder, UINT64_MAX);
	if (table->paged)
		end_changes(table->paged);
	table->undescribed_bytes += text_between(&encoder->text, encoder->reached, UINT64_MAX);
	table->sources.none = table->inexpressible_bytes + table->undescribed_bytes;

	if (encoder->lacks_memory || table->index.failed || table->rows.failed ||
	    (table->paged && paged_lacks_memory(table->paged)))
		return fail_for_memory(info->object->problem);
	return true;
}

bool encode_table(struct new_table *table, const struct unwind_info *info, const struct sframe_table *old,
		  enum table_form form)
{
	struct encoder encoder = { .table = table, .old = old };
	bool ok;

	*table = (struct new_table){ .object = info->object };
	if (form == TABLE_PAGED) {
		table->paged = calloc(1, sizeof(*table->paged));
		if (!table->paged)
			return fail_for_memory(info->object->problem);
	}

	ok = text_read(&encoder.text, info->object) && add_all(&encoder, info);
	text_free(&encoder.text);
	if (ok && table->paged && !paging_suits(table->paged)) {
		free_table(table);
		return encode_table(table, info, old, TABLE_PLAIN);
	}
	return ok && (table_size(table) <= UINT32_MAX ||
		      fail(info->object->problem, "the table would exceed the format's limit of 4 GB"));
}

void free_table(struct new_table *table)
{
	free_paged(table->paged);
	free(table->index.items);
	free(table->rows.items);
}

u64 table_size(const struct new_table *table)
{
	if (table->paged)
		return SFRAME_HEADER_SIZE + paged_size(table);
	return SFRAME_HEADER_SIZE + table->index.count * V3_INDEX_ENTRY_SIZE + table->rows.count;
}

double table_coverage(const struct new_table *table)
{
	return percentage_of(table->covered_bytes,
			     table->covered_bytes + table->inexpressible_bytes + table->undescribed_bytes);
}

/* Write the header up to its counts. */
static u8 *place_preamble(const struct object *object, u8 version, u8 auxiliary_size, u8 *out)
{
	u8 *at = put_number(object->abi, out, MAGIC, 2);

	*at++ = version;
	*at++ = FLAG_SORTED | FLAG_PC_RELATIVE;
	*at++ = object->abi_id;
	*at++ = 0;
	*at++ = has_fixed_ra(object->abi) ? X86_RA_OFFSET : 0;
	*at++ = auxiliary_size;
	return at;
}

static void place_paged_table(const struct new_table *table, u64 addr, u8 *out)
{
	const struct sframe_abi *abi = table->object->abi;
	u8 *at = place_preamble(table->object, PAGED_VERSION, PAGED_HEADER_SIZE, out);

	at = put_number(abi, at, count_pages(table->paged), 4);
	at = put_number(abi, at, table->paged->changes.count, 4);
	at = put_number(abi, at, paged_rules_size(table), 4);
	at = put_number(abi, at, 0, 4);
	at = put_number(abi, at, paged_size(table) - PAGED_HEADER_SIZE - paged_rules_size(table), 4);
	place_paged(table, addr, at);
}

static void place_plain_table(const struct new_table *table, u64 addr, u8 *out)
{
	const struct sframe_abi *abi = table->object->abi;
	u8 *at = place_preamble(table->object, 3, 0, out);

	at = put_number(abi, at, table->index.count, 4);
	at = put_number(abi, at, table->nr_rows, 4);
	at = put_number(abi, at, table->rows.count, 4);
	at = put_number(abi, at, 0, 4);
	at = put_number(abi, at, table->index.count * V3_INDEX_ENTRY_SIZE, 4);

	vector_for_each(entry, &table->index) {
		at = put_number(abi, at, entry->start - (addr + (at - out)), 8);
		at = put_number(abi, at, entry->size, 4);
		at = put_number(abi, at, entry->rows, 4);
	}
	if (table->rows.count)
		memcpy(at, table->rows.items, table->rows.count);
}

void place_table(const struct new_table *table, u64 addr, u8 *out)
{
	(table->paged ? place_paged_table : place_plain_table)(table, addr, out);
}
