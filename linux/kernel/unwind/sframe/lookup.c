// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Find an address's mapping, range and rule, and keep them for the next frame.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "generation.h"
#include "lending.h"
#include "lookup.h"
#include "rule_cache.h"

/* Make @walk->range the one that holds @pc, if any does. */
bool sframe_enter_range(struct sframe_walk *walk, unsigned long pc)
{
	unsigned int mappings;

	if (sframe_in_last_range(walk, pc))
		return true;
	if (walk->code_is_bare && sframe_in_last_code(walk, pc))
		return false;

	sframe_spend(walk->memory, SFRAME_COST_SEARCH);
	mappings = sframe_mappings_count();
	if (!sframe_find_range(pc, &walk->range))
		return sframe_is_lending() && sframe_enter_lent_range(walk, pc);
	walk->mappings = mappings;
	walk->header_read = false;
	walk->is_changeable = false;
	walk->is_elsewhere = !walk->range.table_file;
	return true;
}

/* Make @walk->code the executable mapping that holds @pc, if any does. */
bool sframe_enter_code(struct sframe_walk *walk, unsigned long pc)
{
	if (sframe_in_last_code(walk, pc))
		return true;

	sframe_spend(walk->memory, 2 * SFRAME_COST_SEARCH);
	if (!sframe_find_code(pc, &walk->code))
		return false;
	walk->code_is_bare = !sframe_has_range(walk->code.start, walk->code.end);
	if (sframe_is_lending() && sframe_lent_file(pc))
		walk->code_is_bare = false;
	return true;
}

/* A table can change, so no verdict on its header outlasts the walk. */
static enum sframe_status read_header(struct sframe_walk *walk)
{
	enum sframe_table_state state;

	if (walk->header_read)
		return walk->header;
	sframe_spend(walk->memory, SFRAME_COST_LOOKUP);
	walk->header = sframe_open_range(&walk->table, walk->memory, &walk->range);
	walk->header_read = true;

	state = walk->header == SFRAME_OK ? SFRAME_TABLE_OK : SFRAME_TABLE_BAD;
	if (walk->header != SFRAME_TABLE_FAULT && state != walk->range.state) {
		sframe_spend(walk->memory, SFRAME_COST_SEARCH);
		sframe_record_state(&walk->range, state);
	}
	return walk->header;
}

static enum sframe_status read_rule(struct sframe_walk *walk, unsigned long pc,
				    struct sframe_rule *rule)
{
	enum sframe_status status;

	sframe_spend(walk->memory, SFRAME_COST_LOOKUP);
	walk->memory->may_wait = walk->may_wait;
	sframe_begin_table(walk->memory);
	status = read_header(walk) ?: sframe_lookup(&walk->table, pc - walk->range.bias, rule);
	sframe_restore_patience(walk);
	return status;
}

/*
 * The stored table was of no use, for the reason @why, so ask the object's own.
 * That is not cached, since the stored one may be readable next time.
 */
static enum sframe_status read_rule_beneath(struct sframe_walk *walk, unsigned long pc,
					    struct sframe_rule *rule, enum sframe_status why)
{
	const struct sframe_range upper = walk->range;
	enum sframe_status status;

	sframe_spend(walk->memory, SFRAME_COST_SEARCH);
	if (!sframe_find_range_beneath(pc, &walk->range))
		return why;
	walk->header_read = false;
	status = read_rule(walk, pc, rule);
	walk->range = upper;
	walk->header_read = false;
	return status;
}

static bool is_an_answer(enum sframe_status status)
{
	return status == SFRAME_OK || status == SFRAME_OUTERMOST ||
	       status == SFRAME_SIGNAL_TRAMPOLINE;
}

/* What was read of a generated table counts only if no other has taken its place meanwhile. */
static enum sframe_status read_generated_rule(struct sframe_walk *walk, unsigned long pc,
					      struct sframe_rule *rule)
{
	do {
		enum sframe_status status = read_rule(walk, pc, rule);

		sframe_spend(walk->memory, SFRAME_COST_SEARCH);
		if (sframe_is_current(&walk->range, pc)) {
			sframe_remember_rule(walk, pc, status, rule);
			return status;
		}
		walk->range.text_end = 0;
	} while (sframe_enter_range(walk, pc) && walk->range.is_generated &&
		 walk->memory->budget > 0);
	return SFRAME_NO_ENTRY;
}

static enum sframe_status read_registered_rule(struct sframe_walk *walk, unsigned long pc,
					       struct sframe_rule *rule)
{
	enum sframe_status status;

	/* This can find the range again, or that it has gone. */
	if (sframe_look_up_in_text(walk, pc, rule, &status))
		return status;
	if (!sframe_in_last_range(walk, pc))
		return SFRAME_NO_ENTRY;

	if (sframe_in_lent_range(walk) || sframe_is_overruled(walk, pc))
		return SFRAME_NO_ENTRY;
	if (walk->range.is_generated)
		return read_generated_rule(walk, pc, rule);
	status = read_rule(walk, pc, rule);
	sframe_remember_rule(walk, pc, status, rule);
	return status;
}

/* As sframe_lookup(), for an address that the walk has entered if it could. */
enum sframe_status sframe_look_up(struct sframe_walk *walk, unsigned long pc,
				  struct sframe_rule *rule)
{
	enum sframe_status status;

	if (!sframe_in_last_range(walk, pc))
		return SFRAME_NO_ENTRY;
	if (pc && pc == walk->rule_pc) {
		*rule = walk->rule;
		return walk->rule_status;
	}

	status = read_registered_rule(walk, pc, rule);
	if (!is_an_answer(status) && sframe_is_lending())
		status = sframe_look_up_lent(walk, pc, rule, status);
	if (!is_an_answer(status) && sframe_is_overruled(walk, pc))
		status = read_rule(walk, pc, rule);
	if (!is_an_answer(status) && walk->range.has_beneath)
		status = read_rule_beneath(walk, pc, rule, status);
	if (is_an_answer(status)) {
		walk->rule_pc = pc;
		walk->rule_status = status;
	}
	if (status == SFRAME_OK)
		walk->rule = *rule;
	return status;
}

/* As sframe_lookup_saves(), for an address in the range that the walk has entered. */
bool sframe_look_up_saves(struct sframe_walk *walk, unsigned long pc, struct sframe_saves *saves)
{
	bool found;

	if (sframe_in_lent_range(walk))
		return sframe_look_up_lent_saves(walk, pc, saves);
	sframe_spend(walk->memory, SFRAME_COST_LOOKUP);
	walk->memory->may_wait = walk->may_wait;
	sframe_begin_table(walk->memory);
	found = read_header(walk) == SFRAME_OK &&
		sframe_lookup_saves(&walk->table, pc - walk->range.bias, saves);
	sframe_restore_patience(walk);
	return found || (sframe_is_lending() && sframe_look_up_lent_saves(walk, pc, saves));
}
