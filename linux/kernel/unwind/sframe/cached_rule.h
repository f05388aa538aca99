/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The form in which rules are cached.  Only the common kinds of rule have one.
 *
 * This file also builds in user space; see <linux/sframe_access.h>.
 */
#ifndef _SFRAME_CACHED_RULE_H
#define _SFRAME_CACHED_RULE_H

#include "arch.h"
#include "decode.h"

/**
 * enum sframe_rule_kind - how to get to the caller
 * @SFRAME_BY_SP:     the base is the stack pointer, and the caller's is aligned and higher
 * @SFRAME_BY_FP:     the base is the frame pointer
 * @SFRAME_BY_SLOTS:  likewise, but the caller's stack pointer is the word at its offset
 * @SFRAME_NO_CALLER: the frame is the outermost
 * @SFRAME_NO_RULE:   the table, if there is one, has no entry
 */
enum sframe_rule_kind {
	SFRAME_BY_SP,
	SFRAME_BY_FP,
	SFRAME_BY_SLOTS,
	SFRAME_NO_CALLER,
	SFRAME_NO_RULE,
};

/**
 * struct sframe_cached_rule - a rule in the cache
 * @offset:     of the address that was looked up, from the start of its text
 * @generation: the name of that text's rules; 0 in an unused entry
 * @sp_offset:  from the base to the caller's stack pointer
 * @ra_offset:  from the base to the return address
 * @fp_offset:  from the base to the caller's frame pointer, if @saves_fp
 * @caller:     a hint: where in the cache the next frame's rule was last time
 * @kind:       an &enum sframe_rule_kind
 * @saves_fp:   the frame has saved its caller's frame pointer
 */
struct sframe_cached_rule {
	u64	offset;
	u64	generation;
	s32	sp_offset;
	s32	ra_offset;
	s32	fp_offset;
	u16	caller;
	u8	kind;
	bool	saves_fp;
};

/* A rule that holds for @size bytes from its offset on. */
struct sframe_cached_row {
	struct sframe_cached_rule	rule;
	u64				size;
};

/*
 * Fill in @rule for a CFA at @cfa from a pointer, and registers that are saved at
 * @ra and @fp from the CFA, or not at all for 0.  Return false if that is unusual.
 */
static __always_inline bool sframe_condense(struct sframe_cached_rule *rule, bool from_sp, s32 cfa,
					    s32 ra, s32 fp)
{
	rule->kind = from_sp ? SFRAME_BY_SP : SFRAME_BY_FP;
	rule->saves_fp = fp;
	return ra && !check_sub_overflow(cfa, SFRAME_ARCH_SP_BIAS, &rule->sp_offset) &&
	       !check_add_overflow(cfa, ra, &rule->ra_offset) &&
	       !check_add_overflow(cfa, fp, &rule->fp_offset) &&
	       (!from_sp || (rule->sp_offset > 0 && !(rule->sp_offset % SFRAME_WORD_SIZE)));
}

bool sframe_condense_rule(struct sframe_cached_rule *condensed, enum sframe_status status,
			  const struct sframe_rule *rule);

#endif /* _SFRAME_CACHED_RULE_H */
