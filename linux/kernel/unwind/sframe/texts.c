// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Remember, from one walk to the next, what kind of code lies where in a process.
 *
 * A text with a resident table has its rules cached by their place in that table, so
 * all processes that map the file share them.  Those rules are only ever read from
 * that table, which leaves no process a way to plant one on another.
 *
 * A registered text holds for as long as the registry's generation.  One that is bare
 * or lent rests on the mappings, and is checked once in each use.  All of them go when
 * the epoch moves, which it does before any table or loan that they point to is freed.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#include "lookup.h"
#include "pinned.h"
#include "texts.h"

/* What it takes of a walk's budget to describe a text, besides finding its range. */
#define COST_DESCRIBE	(3 * SFRAME_COST_SEARCH)

static bool describe_range(struct sframe_walk *walk, unsigned long pc, struct sframe_text *text)
{
	const struct sframe_range *range = &walk->range;
	u64 generation;

	if (sframe_in_lent_range(walk) || sframe_is_overruled(walk, pc))
		return sframe_describe_lent(walk, pc, text);
	text->table = sframe_pinned_table(walk->memory, range, &generation);
	if (!text->table)
		return false;
	if (range->state != SFRAME_TABLE_OK)
		sframe_record_state(range, SFRAME_TABLE_OK);

	text->start = range->text_start;
	text->last = range->text_end - range->text_start - 1;
	text->from_table = range->text_start - range->bias - range->table_start;
	text->generation = sframe_derive_generation(generation, text->from_table, text->last);
	text->good_until = ~0ULL;
	text->is_final = !range->has_beneath;
	if (sframe_is_lending() && sframe_lent_file(pc))
		text->is_final = false;
	return true;
}

static bool describe_bare(struct sframe_walk *walk, unsigned long pc, struct sframe_text *text)
{
	if (!sframe_enter_code(walk, pc) || !walk->code_is_bare)
		return false;
	text->start = walk->code.start;
	text->last = walk->code.end - walk->code.start - 1;
	text->generation = SFRAME_BARE_TEXT;
	text->is_generated = walk->code.is_generated;
	text->is_final = true;
	return true;
}

static const struct sframe_text *add_text(struct sframe_text_set *set,
					  const struct sframe_text *text)
{
	struct sframe_text *place = set->end ?: set->texts;

	if (place < set->texts + SFRAME_TEXT_WAYS)
		set->end = place + 1;
	else
		place = &set->texts[set->oldest++ % SFRAME_TEXT_WAYS];
	*place = *text;
	return place;
}

/* What the walk has found before may be from before this use, so find it all again. */
static const struct sframe_text *describe(struct sframe_texts *texts, struct sframe_walk *walk,
					  unsigned long pc)
{
	struct sframe_text text = { .owner = texts->own.generation, .good_until = texts->use };
	bool is_private;

	sframe_spend(walk->memory, COST_DESCRIBE);
	sframe_take_stamp(&text.stamp);
	sframe_leave_code(walk);
	if (!sframe_enter_range(walk, pc)) {
		if (!describe_bare(walk, pc, &text))
			return NULL;
	} else if (!describe_range(walk, pc, &text)) {
		walk->is_elsewhere = true;
		return &texts->own;
	}

	/* Relatives may still have the registry that this process has just left. */
	if ((sframe_generation(&is_private) ?: SFRAME_NO_REGISTRY) != text.owner)
		return NULL;
	return add_text(texts->set, &text);
}

static bool still_holds(const struct sframe_text *text)
{
	if (text->loan && !(sframe_is_lending() && sframe_loan_holds(text->loan)))
		return false;
	return sframe_stamp_holds(&text->stamp);
}

/**
 * sframe_find_text - find the text that holds an address
 * @texts: the texts, in use
 * @walk:  the walk, which enters the code if the text has to be described; or NULL
 * @pc:    the address
 *
 * Return: the text, good until the next call; @texts->own if @pc is in a range whose
 * table is not resident; or NULL if only the full step can tell what is there.
 */
const struct sframe_text *sframe_find_text(struct sframe_texts *texts, struct sframe_walk *walk,
					   unsigned long pc)
{
	struct sframe_text *text;

	for (text = texts->set->texts; text < texts->set->end; text++) {
		if (!sframe_is_text_for(texts, text, pc))
			continue;
		if (text->good_until < texts->use && still_holds(text))
			text->good_until = texts->use;
		if (text->good_until >= texts->use)
			return text;
		*text = *--texts->set->end;
		break;
	}

	if (!walk)
		return NULL;
	if (sframe_in_last_range(walk, pc) && walk->is_elsewhere)
		return &texts->own;
	return describe(texts, walk, pc);
}
