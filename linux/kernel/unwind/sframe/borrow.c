// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Take rules from lent tables, where the process has none of its own.
 */
#include <linux/rcupdate.h>

#include "cache.h"
#include "lending.h"
#include "loans.h"

/* Of a walk's budget: a search of the mappings, and one of the loans. */
#define COST_FIND	(3 * SFRAME_COST_SEARCH)

/*
 * Send all of @memory's reads to @table, and return what has to be put back.
 * They go by the slow path, so that the quick one need not know of lending.
 */
static struct sframe_span begin_reading(struct sframe_memory *memory,
					const struct sframe_lent_table *table)
{
	const struct sframe_span unmapped = memory->unmapped;

	memory->unmapped = (struct sframe_span){ 0, ULONG_MAX };
	memory->lent = table->bytes;
	memory->lent_end = table->size;
	return unmapped;
}

static void end_reading(struct sframe_memory *memory, struct sframe_span unmapped)
{
	memory->unmapped = unmapped;
	memory->lent = NULL;
}

/* Check the header of a table that is about to be lent. */
bool sframe_open_lent_table(struct sframe_lent_table *table)
{
	struct sframe_memory memory = { .budget = SFRAME_COST_READ };

	begin_reading(&memory, table);
	if (sframe_open(&table->header, &memory, 0, table->size) != SFRAME_OK)
		return false;
	table->header.memory = NULL;
	return table->header.abi == sframe_abi(SFRAME_ARCH_ABI);
}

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
	if (sframe_has_range(span.start, span.end)) {
		span = (struct sframe_span){ pc, pc + 1 };
		walk->lent.generation = 0;
	}
	walk->range = (struct sframe_range){ .text_start = span.start, .text_end = span.end };
	walk->has_tables = true;
	return true;
}

/* Look up @rule, or else @saves. */
static enum sframe_status read_table(struct sframe_walk *walk, unsigned long pc,
				     struct sframe_rule *rule, struct sframe_saves *saves)
{
	const struct sframe_lent_table *table;
	struct sframe_table header;
	struct sframe_span unmapped;
	enum sframe_status status;

	guard(rcu)();
	table = enter_text(walk, pc) ? sframe_table_of_text(&walk->lent) : NULL;
	if (!table)
		return SFRAME_NO_ENTRY;

	sframe_spend(walk->memory, SFRAME_COST_SEARCH + SFRAME_COST_LOOKUP);
	header = table->header;
	header.memory = walk->memory;
	pc -= walk->lent.bias;
	unmapped = begin_reading(walk->memory, table);
	if (rule)
		status = sframe_lookup(&header, pc, rule);
	else
		status = sframe_lookup_saves(&header, pc, saves) ? SFRAME_OK : SFRAME_NO_ENTRY;
	end_reading(walk->memory, unmapped);
	return status;
}

/* The key is an offset, so every process that maps the file finds the rule. */
static void remember(struct sframe_walk *walk, unsigned long pc, enum sframe_status status,
		     const struct sframe_rule *rule)
{
	struct sframe_cached_rule condensed;
	struct sframe_cache *cache;

	if (!walk->lent.generation || !sframe_condense_rule(&condensed, status, rule))
		return;
	condensed.pc = pc - walk->lent.span.start;
	condensed.generation = walk->lent.generation;
	cache = sframe_get_cache();
	if (!cache)
		return;
	sframe_cache_add(cache, &condensed);
	sframe_put_cache();
}

/* As sframe_lookup(), after the process's own tables have given @own_status, and no rule. */
enum sframe_status sframe_look_up_lent(struct sframe_walk *walk, unsigned long pc,
				       struct sframe_rule *rule, enum sframe_status own_status)
{
	enum sframe_status status = read_table(walk, pc, rule, NULL);

	if (sframe_in_lent_range(walk))
		remember(walk, pc, status, rule);
	return status == SFRAME_NO_ENTRY ? own_status : status;
}

bool sframe_look_up_lent_saves(struct sframe_walk *walk, unsigned long pc,
			       struct sframe_saves *saves)
{
	return read_table(walk, pc, NULL, saves) == SFRAME_OK;
}
