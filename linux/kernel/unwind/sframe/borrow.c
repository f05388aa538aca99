// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Take rules from lent tables: where the process has none, and in place of a file's own.
 */
#include <linux/rcupdate.h>

#include "lending.h"
#include "loans.h"
#include "texts.h"

/* Of a walk's budget: a search of the mappings, and one of the loans. */
#define COST_FIND	(3 * SFRAME_COST_SEARCH)

static bool enter_text(struct sframe_walk *walk, unsigned long pc)
{
	if (sframe_in_span(&walk->lent.span, pc))
		return true;
	sframe_spend(walk->memory, COST_FIND);
	return sframe_find_lent_text(pc, &walk->lent);
}

/* Make @walk->range stand for the lent text that holds @pc, which no registered range does. */
bool sframe_enter_lent_range(struct sframe_walk *walk, unsigned long pc)
{
	struct sframe_span span;

	if (!enter_text(walk, pc))
		return false;

	/* Neither this range nor its cached rules may hide one that the process has registered. */
	span = walk->lent.span;
	sframe_spend(walk->memory, SFRAME_COST_SEARCH);
	if (sframe_has_range(span.start, span.end))
		span = (struct sframe_span){ pc, pc + 1 };
	walk->range = (struct sframe_range){ .text_start = span.start, .text_end = span.end };
	walk->is_elsewhere = false;
	walk->has_tables = true;
	return true;
}

/* Under RCU: fill in @text for the lent text at @pc, if all of it is in @walk's range. */
bool sframe_describe_lent(struct sframe_walk *walk, unsigned long pc, struct sframe_text *text)
{
	const struct sframe_lent_text *lent = &walk->lent;
	const struct sframe_lent_table *table;

	guard(rcu)();
	if (!enter_text(walk, pc) || !sframe_in_last_range(walk, lent->span.start) ||
	    !sframe_in_last_range(walk, lent->span.end - 1))
		return false;
	table = sframe_table_of_text(lent, &text->loan);
	if (!table)
		return false;

	text->start = lent->span.start;
	text->last = lent->span.end - lent->span.start - 1;
	text->generation = lent->generation;
	text->table = &table->resident;
	text->from_table = lent->span.start - lent->bias;
	text->is_final = sframe_in_lent_range(walk);
	return true;
}

/* Look up @rule, or else @saves. */
static enum sframe_status read_table(struct sframe_walk *walk, unsigned long pc,
				     struct sframe_rule *rule, struct sframe_saves *saves)
{
	const struct sframe_lent_table *table;
	struct sframe_loan *loan;

	guard(rcu)();
	table = enter_text(walk, pc) ? sframe_table_of_text(&walk->lent, &loan) : NULL;
	if (!table)
		return SFRAME_NO_ENTRY;

	sframe_spend(walk->memory, SFRAME_COST_SEARCH + SFRAME_COST_LOOKUP);
	return sframe_look_up_resident(walk->memory, &table->resident, pc - walk->lent.bias, rule,
				       saves);
}

/* As sframe_lookup(), after the process's own tables have given @own_status, and no rule. */
enum sframe_status sframe_look_up_lent(struct sframe_walk *walk, unsigned long pc,
				       struct sframe_rule *rule, enum sframe_status own_status)
{
	enum sframe_status status = read_table(walk, pc, rule, NULL);

	return status == SFRAME_NO_ENTRY ? own_status : status;
}

bool sframe_look_up_lent_saves(struct sframe_walk *walk, unsigned long pc,
			       struct sframe_saves *saves)
{
	return read_table(walk, pc, NULL, saves) == SFRAME_OK;
}
