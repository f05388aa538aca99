/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What is true of code on any architecture: for each function, its spans and their rules. */
#ifndef ARCH_RULES_H
#define ARCH_RULES_H

#include "decode.h"
#include "util/vector.h"

enum span_kind {
	SPAN_RULE,
	SPAN_OUTERMOST,
	SPAN_SIGNAL_TRAMPOLINE,
	SPAN_INEXPRESSIBLE,
};

/* Where the knowledge of a rule comes from. */
enum rule_source {
	SOURCE_CFI,
	SOURCE_INSTRUCTIONS,
	SOURCE_GO,
	NR_SOURCES
};

#define MAX_CALLEE_SAVED 10

/*
 * Where the caller's values are of the architecture's callee_saved registers, in their
 * order: 0 if still in the register, SFRAME_SAVE_LOST, or so many words from the CFA.
 */
struct saves {
	s16 at[MAX_CALLEE_SAVED];
};

static inline struct saves all_lost(void)
{
	struct saves saves;

	for (size_t i = 0; i < ARRAY_SIZE(saves.at); i++)
		saves.at[i] = SFRAME_SAVE_LOST;
	return saves;
}

static inline s16 save_at(const struct sframe_location *location)
{
	s32 words = location->offset / SFRAME_WORD_SIZE;

	if (location->base == SFRAME_UNCHANGED)
		return 0;
	if (location->base == SFRAME_FROM_REG && !location->deref && !location->offset &&
	    location->reg < SFRAME_MAX_REGS)
		return SFRAME_SAVE_IN(location->reg);
	return location->base == SFRAME_FROM_CFA && location->deref && !(location->offset % SFRAME_WORD_SIZE) &&
	       words &&
	       words >= SFRAME_SAVE_IN(SFRAME_MAX_REGS) && words <= INT16_MAX ? words : SFRAME_SAVE_LOST;
}

struct span {
	u64 start, end;
	enum span_kind kind;
	enum rule_source source;
	struct sframe_rule rule;	/* These two are for SPAN_RULE. */
	struct saves saves;
	bool corrects_cfi;		/* The CFI has another rule, which is wrong. */
};

/* The spans follow each other without gaps, and neighbours differ. */
struct function {
	VECTOR(struct span) spans;
	bool uses_key_b;		/* aarch64's pointer authentication. */
	bool is_stub;			/* The toolchain's: the PLT, or start-up code. */
};

/* What the result of a look-up amounts to. */
static inline enum span_kind span_kind_of(enum sframe_status status)
{
	return status == SFRAME_OK ? SPAN_RULE : status == SFRAME_OUTERMOST ? SPAN_OUTERMOST :
	       status == SFRAME_SIGNAL_TRAMPOLINE ? SPAN_SIGNAL_TRAMPOLINE : SPAN_INEXPRESSIBLE;
}

/* The rule at a function's first instruction. */
struct sframe_rule entry_rule(const struct sframe_abi *abi);

/* Extend FUNCTION, unless its spans fail to grow. */
void append_span(struct function *function, const struct span *span);

/* The same for code whose instructions say that it saves nothing.  RULE matters only for SPAN_RULE. */
void add_span(struct function *function, u64 start, u64 end, enum span_kind kind,
	      const struct sframe_rule *rule);

static inline bool is_unchanged(const struct sframe_location *location, u32 own_reg)
{
	return location->base == SFRAME_UNCHANGED ||
	       (own_reg != SFRAME_NO_REG && location->base == SFRAME_FROM_REG && location->reg == own_reg &&
		!location->offset && !location->deref);
}

/* OWN_REG is the register that they are rules for, or SFRAME_NO_REG. */
static __always_inline bool same_location(const struct sframe_location *a, const struct sframe_location *b,
					  u32 own_reg)
{
	if (is_unchanged(a, own_reg) || is_unchanged(b, own_reg))
		return is_unchanged(a, own_reg) && is_unchanged(b, own_reg);
	return a->offset == b->offset && a->base == b->base && a->deref == b->deref &&
	       (a->base != SFRAME_FROM_REG || a->reg == b->reg);
}

static __always_inline bool same_anchor(const struct sframe_anchor *a, const struct sframe_anchor *b)
{
	return a->nr_loads == b->nr_loads &&
	       (!a->nr_loads || (a->reg == b->reg && !memcmp(a->offsets, b->offsets, sizeof(a->offsets))));
}

/* Do the two give the same caller?  Without an ABI, a register's own name is not taken to mean "unchanged". */
static __always_inline bool same_rule(const struct sframe_abi *abi, const struct sframe_rule *a,
				      const struct sframe_rule *b)
{
	return same_location(&a->cfa, &b->cfa, SFRAME_NO_REG) &&
	       same_location(&a->ra, &b->ra, abi ? abi->ra_reg : SFRAME_NO_REG) &&
	       same_location(&a->fp, &b->fp, abi ? abi->fp_reg : SFRAME_NO_REG) &&
	       a->ra_signed == b->ra_signed && a->signal == b->signal && a->cfa_addend == b->cfa_addend &&
	       a->cfa_index == b->cfa_index && a->cfa_index_scale == b->cfa_index_scale &&
	       same_anchor(&a->anchor, &b->anchor);
}

/* Do the two differ in nothing but their addresses? */
static __always_inline bool are_alike(const struct span *a, const struct span *b)
{
	return a->kind == b->kind && a->source == b->source && a->corrects_cfi == b->corrects_cfi &&
	       (a->kind != SPAN_RULE ||
		(same_rule(NULL, &a->rule, &b->rule) && !memcmp(&a->saves, &b->saves, sizeof(a->saves))));
}

/* Is it beyond what SFrame 3 can say? */
static inline bool needs_extension(const struct sframe_rule *rule)
{
	return rule->cfa_addend || rule->cfa_index_scale || rule->anchor.nr_loads;
}

/* As in "cfa=r7+16 ra=[cfa-8] fp=same", with DWARF's register numbers. */
#define RULE_TEXT_SIZE 192
void format_rule(char text[RULE_TEXT_SIZE], const struct sframe_rule *rule);

#endif
