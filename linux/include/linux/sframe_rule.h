/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stack frame, and the rule that leads from it to its caller.
 */
#ifndef _LINUX_SFRAME_RULE_H
#define _LINUX_SFRAME_RULE_H

#include <linux/sframe_access.h>

/* SFrame describes no 32-bit ABI. */
#define SFRAME_WORD_SIZE	8

enum sframe_base {
	SFRAME_UNCHANGED,	/* Still in its own register. */
	SFRAME_FROM_CFA,
	SFRAME_FROM_REG,
};

/* A value is its base plus @offset or, with @deref, the word stored there. */
struct sframe_location {
	enum sframe_base	base;
	u32			reg;
	s32			offset;
	bool			deref;
};

/* No register has these numbers. */
#define SFRAME_THREAD_REG	0xfe
#define SFRAME_ANCHOR_REG	0xff

#define SFRAME_MAX_ANCHOR_LOADS	3

/**
 * struct sframe_anchor - a pointer in a runtime's structures, from which a rule switches stacks
 * @reg:      where the way to it starts: a register, or %SFRAME_THREAD_REG for the thread pointer
 * @nr_loads: 0 if the rule has no anchor
 * @offsets:  as for sframe_follow_pointers()
 */
struct sframe_anchor {
	u8	reg;
	u8	nr_loads;
	s32	offsets[SFRAME_MAX_ANCHOR_LOADS];
};

/**
 * struct sframe_rule - how to get from a frame to its caller
 * @cfa:             the canonical frame address; always based on a register
 * @ra:              the return address
 * @fp:              the caller's frame pointer
 * @ra_signed:       the return address carries a pointer authentication code
 * @signal:          the caller was interrupted at @ra, and made no call there
 * @cfa_index:       a register to add to the address that @cfa is loaded from
 * @cfa_index_scale: how many times; as a rule, 0
 * @cfa_addend:      what to add to the word that was loaded
 * @anchor:          the value of %SFRAME_ANCHOR_REG; if that is NULL, there is no caller
 * @extent:          for how many bytes from there on a look-up would give the same
 *
 * Only a paged table has a rule with an index, an addend or an anchor.
 */
struct sframe_rule {
	struct sframe_location	cfa;
	struct sframe_location	ra;
	struct sframe_location	fp;
	bool			ra_signed;
	bool			signal;
	u8			cfa_index;
	u8			cfa_index_scale;
	s32			cfa_addend;
	struct sframe_anchor	anchor;
	u32			extent;
};

/* A register saved at @offset from the CFA.  An offset of 0 means not saved. */
static inline struct sframe_location sframe_saved_at(s32 offset)
{
	return (struct sframe_location){
		.base = offset ? SFRAME_FROM_CFA : SFRAME_UNCHANGED,
		.offset = offset,
		.deref = offset != 0,
	};
}

/**
 * struct sframe_frame - what is known about one stack frame
 * @pc:          where it will go on
 * @sp:          its stack pointer
 * @fp:          its frame pointer
 * @regs:        its other registers, by DWARF number
 * @nr_regs:     how many of those are known: as a rule, none in a caller
 * @interrupted: it stopped at @pc itself, and not in a call just before
 * @sp_is_bound: its stack pointer is not known, but is no lower than @sp
 */
struct sframe_frame {
	u64		pc;
	u64		sp;
	u64		fp;
	const u64	*regs;
	u32		nr_regs;
	bool		interrupted;
	bool		sp_is_bound;
};

/* A call has pushed the return address, which ends @size bytes above @reg. */
static inline struct sframe_rule sframe_pushed_rule(u32 reg, s32 size)
{
	return (struct sframe_rule){
		.cfa = { .base = SFRAME_FROM_REG, .reg = reg, .offset = size },
		.ra = sframe_saved_at(-SFRAME_WORD_SIZE),
	};
}

/* A frame record is the caller's frame pointer and then the return address. */
static inline struct sframe_rule sframe_frame_record_rule(u32 fp_reg)
{
	struct sframe_rule rule = sframe_pushed_rule(fp_reg, 2 * SFRAME_WORD_SIZE);

	rule.fp = sframe_saved_at(-2 * SFRAME_WORD_SIZE);
	return rule;
}

/* Apply that rule.  On failure, @frame is spoiled. */
static __always_inline bool sframe_follow_frame_record(const struct sframe_window *window,
						       struct sframe_frame *frame)
{
	u64 record = frame->fp;

	if (record < frame->sp || record % SFRAME_WORD_SIZE)
		return false;
	frame->sp = record + 2 * SFRAME_WORD_SIZE;
	return sframe_read_window(window, record, &frame->fp) &&
	       sframe_read_slot(window, record + SFRAME_WORD_SIZE, &frame->pc);
}

/* For each of the @offsets, load @value from that far beyond it.  NULL leads to NULL. */
static __always_inline bool sframe_follow_pointers(const struct sframe_window *window, u64 *value,
						   const s32 *offsets, unsigned int nr_loads)
{
	for (; nr_loads && *value; nr_loads--)
		if (!sframe_read_slot(window, *value + *offsets++, value))
			return false;
	return true;
}

#endif /* _LINUX_SFRAME_RULE_H */
