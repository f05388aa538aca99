// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>

#include "arch/rules.h"

static bool is_unchanged(const struct sframe_location *location, u32 own_reg)
{
	return location->base == SFRAME_UNCHANGED ||
	       (location->base == SFRAME_FROM_REG && location->reg == own_reg &&
		!location->offset && !location->deref);
}

bool same_location(const struct sframe_location *a, const struct sframe_location *b, u32 own_reg)
{
	if (is_unchanged(a, own_reg) || is_unchanged(b, own_reg))
		return is_unchanged(a, own_reg) && is_unchanged(b, own_reg);
	return a->base == b->base && a->offset == b->offset && a->deref == b->deref &&
	       (a->base != SFRAME_FROM_REG || a->reg == b->reg);
}

/* Without an ABI, a register's own name is not taken to mean "unchanged". */
bool same_rule(const struct sframe_abi *abi, const struct sframe_rule *a,
	       const struct sframe_rule *b)
{
	return same_location(&a->cfa, &b->cfa, SFRAME_NO_REG) &&
	       same_location(&a->ra, &b->ra, abi ? abi->ra_reg : SFRAME_NO_REG) &&
	       same_location(&a->fp, &b->fp, abi ? abi->fp_reg : SFRAME_NO_REG) &&
	       a->ra_signed == b->ra_signed && a->signal == b->signal && a->cfa_addend == b->cfa_addend &&
	       a->cfa_index == b->cfa_index && a->cfa_index_scale == b->cfa_index_scale;
}

struct sframe_rule entry_rule(const struct sframe_abi *abi)
{
	bool pushes_ra = abi->ra_reg == SFRAME_NO_REG;

	return (struct sframe_rule){
		.cfa = { SFRAME_FROM_REG, abi->sp_reg, pushes_ra ? 8 : abi->sp_bias, false },
		.ra = sframe_saved_at(pushes_ra ? -8 : 0),
	};
}

bool are_alike(const struct span *a, const struct span *b)
{
	return a->kind == b->kind && a->source == b->source && a->corrects_cfi == b->corrects_cfi &&
	       (a->kind != SPAN_RULE ||
		(same_rule(NULL, &a->rule, &b->rule) && !memcmp(&a->saves, &b->saves, sizeof(a->saves))));
}

void append_span(struct function *function, const struct span *span)
{
	struct span *last = function->spans.count ? &function->spans.items[function->spans.count - 1] : NULL;

	if (span->start >= span->end)
		return;
	if (last && are_alike(last, span))
		last->end = span->end;
	else
		vector_push(&function->spans, *span);
}

void add_span(struct function *function, u64 start, u64 end, enum span_kind kind,
	      const struct sframe_rule *rule)
{
	struct span span = { .start = start, .end = end, .kind = kind, .source = SOURCE_INSTRUCTIONS };

	if (kind == SPAN_RULE)
		span.rule = *rule;
	append_span(function, &span);
}

static char *format_location(char *out, const char *label, const struct sframe_location *at)
{
	char base[16] = "cfa";

	if (at->base == SFRAME_UNCHANGED)
		return out + sprintf(out, "%s=same", label);
	if (at->base == SFRAME_FROM_REG)
		sprintf(base, "r%u", at->reg);
	return out + sprintf(out, at->deref ? "%s=[%s%+d]" : "%s=%s%+d", label, base, at->offset);
}

void format_rule(char text[RULE_TEXT_SIZE], const struct sframe_rule *rule)
{
	char *end = format_location(text, "cfa", &rule->cfa);

	if (rule->cfa_index_scale)
		end += sprintf(end - 1, "+r%u*%u]", rule->cfa_index, rule->cfa_index_scale) - 1;
	if (rule->cfa_addend)
		end += sprintf(end, "%+d", rule->cfa_addend);
	end = format_location(end, " ra", &rule->ra);
	end = format_location(end, " fp", &rule->fp);
	sprintf(end, "%s%s", rule->ra_signed ? " signed" : "", rule->signal ? " signal" : "");
}
