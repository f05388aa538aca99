/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * What a decoder has made of recent instructions.  Code is made of a few thousand forms, which recur
 * with other numbers in them, and to look one up takes a tenth of the time that Zydis or Capstone does.
 */
#ifndef ARCH_FORMS_H
#define ARCH_FORMS_H

#include "arch/instruction.h"
#include "util/hash.h"

#define FORM_HASH_BITS 15

/* A number among an instruction's bytes, and how it counts.  All zero, it counts for nothing. */
struct field {
	u8 at, unused_bits;	/* Of the word from that byte on. */
	s8 factor;
	bool is_signed : 1, is_relative : 1;
};

/* The first effect's offset, the targets and the outline's address lack what their fields give, if they have any. */
struct form {
	u64 key;
	struct instruction instruction;	/* Of no size if no program can have it. */
	struct outline outline;
	struct field offset, target, address;
};

/* It is empty when it is zero. */
struct forms {
	struct form *items;
	unsigned int count, capacity;
	u16 by_hash[1 << FORM_HASH_BITS];	/* Numbers of items from 1 on, or 0. */
};

static inline u16 *slot_for_form(struct forms *forms, u64 key)
{
	return &forms->by_hash[key * HASH_MULTIPLIER >> (64 - FORM_HASH_BITS)];
}

static inline const struct form *find_form(struct forms *forms, u64 key)
{
	u16 nr = *slot_for_form(forms, key);

	return nr && forms->items[nr - 1].key == key ? &forms->items[nr - 1] : NULL;
}

/* It replaces one with the same hash.  A lack of memory costs only time. */
static inline void keep_form(struct forms *forms, const struct form *form)
{
	u16 *slot = slot_for_form(forms, form->key);

	if (!*slot && forms->count == forms->capacity) {
		unsigned int capacity = 2 * forms->capacity ?: 64;
		struct form *items = realloc(forms->items, capacity * sizeof(*items));

		if (!items)
			return;
		forms->items = items;
		forms->capacity = capacity;
	}
	if (!*slot)
		*slot = ++forms->count;
	forms->items[*slot - 1] = *form;
}

#endif
