/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The step: a rule and a frame in, the caller's frame out.
 */
#ifndef _SFRAME_STEP_H
#define _SFRAME_STEP_H

#include "decode.h"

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
