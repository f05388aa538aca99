/* SPDX-License-Identifier: GPL-3.0-or-later */
/* From what is known before an instruction to its rule, and back. */
#ifndef FLOW_RULE_H
#define FLOW_RULE_H

#include "flow/state.h"

/*
 * Fill in SPAN's kind, rule and saves.  With FP_IS_SCRATCH, no caller expects its
 * frame pointer back, so there is a rule even where that is gone.
 */
void describe_state(const struct machine *machine, const struct state *state, bool fp_is_scratch, struct span *span);

/* Does the frame pointer lead to the CFA, so that the stack pointer can be anywhere? */
bool has_frame_pointer(const struct machine *machine, const struct state *state);

/* Is STATE as at the start of a function, as far as the way back goes? */
bool is_like_entry(const struct machine *machine, const struct state *state);

enum verdict { RULE_HOLDS, RULE_MAY_HOLD, RULE_FAILS };

/* Does SPAN's rule lead to the caller from STATE? */
enum verdict judge_span(const struct machine *machine, const struct state *state, bool fp_is_scratch,
			const struct span *span);

#endif
