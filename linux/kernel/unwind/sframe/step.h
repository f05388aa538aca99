/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The step: a rule and a frame in, the caller's frame out.
 */
#ifndef _SFRAME_STEP_H
#define _SFRAME_STEP_H

#include "decode.h"

/**
 * struct sframe_frame - what is known about one stack frame
 * @pc:          where it will go on
 * @sp:          its stack pointer
 * @fp:          its frame pointer
 * @regs:        its other registers, by DWARF number
 * @nr_regs:     how many of those are known: none once a rule was applied
 * @interrupted: it stopped at @pc itself, and not in a call just before
 */
struct sframe_frame {
	u64		pc;
	u64		sp;
	u64		fp;
	const u64	*regs;
	u32		nr_regs;
	bool		interrupted;
};

/* A call that never returns can be a function's last instruction. */
static inline u64 sframe_lookup_pc(const struct sframe_frame *frame)
{
	return frame->interrupted ? frame->pc : frame->pc - 1;
}

enum sframe_status sframe_step(const struct sframe_abi *abi,
			       struct sframe_memory *stack,
			       const struct sframe_rule *rule,
			       struct sframe_frame *frame);

#endif /* _SFRAME_STEP_H */
