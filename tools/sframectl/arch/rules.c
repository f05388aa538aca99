// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>

#include "arch/rules.h"

struct sframe_rule entry_rule(const struct sframe_abi *abi)
{
	bool pushes_ra = abi->ra_reg == SFRAME_NO_REG;

	return (struct sframe_rule){
		.cfa = { SFRAME_FROM_REG, abi->sp_reg, pushes_ra ? 8 : abi->sp_bias, false },
		.ra = sframe_saved_at(pushes_ra ? -8 : 0),
	};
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

static char *format_register(char *out, u32 reg)
{
	if (reg == SFRAME_THREAD_REG || reg == SFRAME_ANCHOR_REG)
		return stpcpy(out, reg == SFRAME_THREAD_REG ? "thread" : "anchor");
	return out + sprintf(out, "r%u", reg);
}

static char *format_anchor(char *out, const struct sframe_anchor *anchor)
{
	out = format_register(out + sprintf(out, " anchor=%.*s", anchor->nr_loads, "[[["), anchor->reg);
	for (unsigned int nr = 0; nr < anchor->nr_loads; nr++)
		out += sprintf(out, "%+d]", anchor->offsets[nr]);
	return out;
}

static char *format_location(char *out, const char *label, const struct sframe_location *at)
{
	char base[16] = "cfa";

	if (at->base == SFRAME_UNCHANGED)
		return out + sprintf(out, "%s=same", label);
	if (at->base == SFRAME_FROM_REG)
		format_register(base, at->reg);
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
	if (rule->anchor.nr_loads)
		end = format_anchor(end, &rule->anchor);
	sprintf(end, "%s%s", rule->ra_signed ? " signed" : "", rule->signal ? " signal" : "");
}
