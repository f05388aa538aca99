/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Where calls and indirect jumps lead. */
#ifndef FLOW_TARGETS_H
#define FLOW_TARGETS_H

#include "flow/survey.h"

/* What can be said of a function of which only the ABI is known. */
struct summary summary_by_abi(const struct machine *machine);

/* Of the function at ADDR, which can be a stub in the PLT. */
struct summary summary_at(const struct survey *survey, u64 addr);

/* Of the function that an indirect call or jump to TARGET reaches. */
struct summary summary_through(const struct survey *survey, struct value target);

bool is_in_plt(const struct survey *survey, u64 addr);

/* Does the code at ADDR go straight to a trap, or to a call that does not return? */
bool is_dead_end(const struct survey *survey, u64 addr);

/* Goes through the table that a VALUE_FROM_ARRAY came from. */
struct jump_table {
	const struct survey *survey;
	struct value element;
	u64 at, end;
};

struct jump_table open_jump_table(const struct survey *survey, struct value element);

/* Nothing says for sure where a table ends, so each target is only a likely one. */
bool next_case(struct jump_table *table, u64 *target);

#endif
