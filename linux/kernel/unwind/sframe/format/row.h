/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From a row's words to a rule.  This is inline for the same reason as find.h.
 */
#ifndef _SFRAME_ROW_H
#define _SFRAME_ROW_H

#include "find.h"

/* A row's words, which are consumed from left to right. */
struct sframe_words {
	const struct sframe_reader	*reader;
	const u8			*next;
	unsigned int			left;
	unsigned int			width;
};

/* The words that a row leaves out read as 0, which always means "no rule". */
static __always_inline s32 sframe_take_offset(struct sframe_words *words)
{
	const u8 *word = words->next;

	if (!words->left)
		return 0;
	words->left--;
	words->next += words->width;
	if (likely(words->width == 1))
		return (s8)*word;
	return words->width == 2 ? (s16)sframe_load(words->reader->abi, word, 2) :
				   (s32)sframe_load(words->reader->abi, word, 4);
}

static __always_inline u32 sframe_take_unsigned(struct sframe_words *words)
{
	return sframe_take_offset(words) & (~0U >> 8 * (MAX_WIDTH - words->width));
}

/* A register that the header puts at a @fixed offset has no word in the row. */
static __always_inline struct sframe_location sframe_take_default(struct sframe_words *words,
								  s8 fixed)
{
	s32 offset = fixed ?: sframe_take_offset(words);

	/* Version 2 has no flexible rows; s390x, the one ABI with a bias, names a register so. */
	if (words->reader->abi->sp_bias && words->reader->table->version == 2 && offset & 1)
		return (struct sframe_location){ .base = SFRAME_FROM_REG, .reg = offset >> 1 };
	return sframe_saved_at(offset);
}

static __always_inline bool sframe_take_flexible(struct sframe_words *words, s8 fixed,
						 struct sframe_location *location)
{
	u32 control = sframe_take_unsigned(words);

	*location = sframe_saved_at(fixed);
	if (!control || !words->left)
		return !control;

	location->base = control & CONTROL_FROM_REG ? SFRAME_FROM_REG : SFRAME_FROM_CFA;
	location->reg = control >> CONTROL_REG_SHIFT;
	location->deref = control & CONTROL_DEREF;
	location->offset = sframe_take_offset(words);
	return true;
}

static __always_inline bool sframe_take_anchor(struct sframe_words *words,
					       struct sframe_anchor *anchor)
{
	const u32 reg = sframe_take_unsigned(words), nr_loads = sframe_take_unsigned(words);

	if (reg > SFRAME_THREAD_REG || !nr_loads || nr_loads > SFRAME_MAX_ANCHOR_LOADS)
		return false;
	*anchor = (struct sframe_anchor){ .reg = reg, .nr_loads = nr_loads };
	for (unsigned int nr = 0; nr < SFRAME_MAX_ANCHOR_LOADS && nr < nr_loads; nr++)
		anchor->offsets[nr] = sframe_take_offset(words);
	return true;
}

static __always_inline bool sframe_decode_words(struct sframe_words *words, u32 type, u32 info,
						struct sframe_rule *rule)
{
	const struct sframe_table *table = words->reader->table;
	const struct sframe_abi *abi = words->reader->abi;
	u32 index = 0;

	rule->cfa_addend = 0;
	rule->anchor = (struct sframe_anchor){};
	if (type == FUNC_TYPE_ANCHORED && !sframe_take_anchor(words, &rule->anchor))
		return false;
	if (type == FUNC_TYPE_EXTENDED) {
		rule->cfa_addend = sframe_take_offset(words);
		index = sframe_take_unsigned(words);
	}
	rule->cfa_index = index;
	rule->cfa_index_scale = index >> INDEX_SCALE_SHIFT;
	if (type != FUNC_TYPE_DEFAULT)
		return sframe_take_flexible(words, 0, &rule->cfa) &&
		       rule->cfa.base == SFRAME_FROM_REG &&
		       (rule->cfa.deref || (!rule->cfa_addend && !index)) &&
		       sframe_take_flexible(words, table->fixed_ra_offset, &rule->ra) &&
		       sframe_take_flexible(words, table->fixed_fp_offset, &rule->fp);

	rule->cfa = (struct sframe_location){
		.base	= SFRAME_FROM_REG,
		.reg	= info & ROW_CFA_FROM_SP ? abi->sp_reg : abi->fp_reg,
		.offset	= sframe_take_offset(words),
	};
	rule->ra = sframe_take_default(words, table->fixed_ra_offset);
	rule->fp = sframe_take_default(words, table->fixed_fp_offset);
	return true;
}

/* Fill in @rule, but not its extent.  @type is @row's, which the caller may know as a constant. */
static __always_inline enum sframe_status sframe_decode_row(const struct sframe_reader *reader,
							    const struct sframe_row *row, u32 type,
							    struct sframe_rule *rule)
{
	struct sframe_words words = {
		reader, NULL, ROW_NR_WORDS(row->info), 1U << ROW_WIDTH_CODE(row->info)
	};
	enum sframe_status status;
	s64 cfa_offset;

	status = sframe_fetch_rows(reader, row->words, sframe_row_size(row->info), &words.next);
	if (status != SFRAME_OK)
		return status;
	if (!words.left)
		return SFRAME_OUTERMOST;
	if (!sframe_decode_words(&words, type, row->info, rule))
		return SFRAME_BAD_ENTRY;

	cfa_offset = (s64)rule->cfa.offset * reader->abi->cfa_scale + reader->abi->sp_bias;
	rule->cfa.offset = (s32)cfa_offset;
	rule->ra_signed = row->info & ROW_RA_SIGNED;
	rule->signal = row->signal;
	return cfa_offset == rule->cfa.offset ? SFRAME_OK : SFRAME_BAD_ENTRY;
}

#endif /* _SFRAME_ROW_H */
