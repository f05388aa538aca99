/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The pieces of code that a CPU's walks have lately been through.  See texts.c.
 */
#ifndef _SFRAME_TEXTS_H
#define _SFRAME_TEXTS_H

#include "generation.h"
#include "lending.h"
#include "resident.h"

#define SFRAME_TEXT_SETS	8
#define SFRAME_TEXT_WAYS	16

/* No rule is ever cached under these. */
#define SFRAME_BARE_TEXT	(~0ULL)
#define SFRAME_NO_REGISTRY	(~1ULL)

/**
 * struct sframe_text - code in a process, all of whose rules come from one place
 * @start:        its first address
 * @last:         the offset of its last one
 * @owner:        the generation of the process's registry
 * @good_until:   the last use of the texts for which it is known to hold
 * @generation:   the name of its rules, or %SFRAME_BARE_TEXT if it has no table
 * @table:        where they are; NULL if there is no table, or none that is resident
 * @from_table:   how far @start lies from where that would be
 * @is_final:     where @table has no entry, no other table is asked
 * @is_generated: bare text is a JIT compiler's; see &struct sframe_code
 * @loan:         if @table is lent
 * @stamp:        the mappings that bare or lent text was found in
 */
struct sframe_text {
	u64					start;
	u64					last;
	u64					owner;
	u64					good_until;
	u64					generation;
	const struct sframe_resident_table	*table;
	u64					from_table;
	bool					is_final;
	bool					is_generated;
	struct sframe_loan			*loan;
	struct sframe_stamp			stamp;
};

/* All texts of a process are in one set.  Those before @end are in use; none, if it is NULL. */
struct sframe_text_set {
	struct sframe_text	texts[SFRAME_TEXT_WAYS];
	struct sframe_text	*end;
	unsigned int		oldest;
};

/**
 * struct sframe_texts - a part of the rule cache
 * @sets:  the texts
 * @epoch: &sframe_texts_epoch, from before any of them was found
 * @use:   counts the calls of sframe_begin_texts(), for the last of which the rest is
 * @set:   the current process's
 * @own:   stands for all its registered code whose tables are not resident.  Such rules
 *         are cached by address, and only a rule shows that an address is in such code.
 *         So it has no extent, and any other text comes first.
 */
struct sframe_texts {
	struct sframe_text_set	sets[SFRAME_TEXT_SETS];
	u64			epoch;
	u64			use;
	struct sframe_text_set	*set;
	struct sframe_text	own;
};

const struct sframe_text *sframe_find_text(struct sframe_texts *texts, struct sframe_walk *walk,
					   unsigned long pc);

/* Begin a use of @texts for the process whose registry has @generation, or 0 for none. */
static __always_inline void sframe_begin_texts(struct sframe_texts *texts, u64 epoch,
					       u64 generation)
{
	if (unlikely(texts->epoch != epoch)) {
		texts->epoch = epoch;
		for (unsigned int set = 0; set < SFRAME_TEXT_SETS; set++)
			texts->sets[set].end = NULL;
	}
	texts->use++;
	texts->set = &texts->sets[generation % SFRAME_TEXT_SETS];
	texts->own.generation = generation ?: SFRAME_NO_REGISTRY;
}

static __always_inline bool sframe_is_text_for(const struct sframe_texts *texts,
					       const struct sframe_text *text, unsigned long pc)
{
	return pc - text->start <= text->last && text->owner == texts->own.generation;
}

/* As sframe_find_text(), if that takes no call.  Otherwise, return @texts->own. */
static __always_inline const struct sframe_text *sframe_known_text(const struct sframe_texts *texts,
								   unsigned long pc)
{
	const struct sframe_text *text;

	for (text = texts->set->texts; text < texts->set->end; text++)
		if (sframe_is_text_for(texts, text, pc) && likely(text->good_until >= texts->use))
			return text;
	return &texts->own;
}

#endif /* _SFRAME_TEXTS_H */
