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

struct span {
	u64 start, end;
	enum span_kind kind;
	struct sframe_rule rule;	/* For SPAN_RULE. */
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

/* Extend FUNCTION, unless its spans fail to grow.  RULE matters only for SPAN_RULE. */
void add_span(struct function *function, u64 start, u64 end, enum span_kind kind,
	      const struct sframe_rule *rule);

/* OWN_REG is the register that they are rules for, or SFRAME_NO_REG. */
bool same_location(const struct sframe_location *a, const struct sframe_location *b, u32 own_reg);

/* Do the two give the same caller? */
bool same_rule(const struct sframe_abi *abi, const struct sframe_rule *a,
	       const struct sframe_rule *b);

/* As in "cfa=r7+16 ra=[cfa-8] fp=same", with DWARF's register numbers. */
#define RULE_TEXT_SIZE 128
void format_rule(char text[RULE_TEXT_SIZE], const struct sframe_rule *rule);

#endif
