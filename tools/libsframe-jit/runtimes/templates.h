/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * Rules for code whose compiler keeps to one frame between its prologues and its epilogues.
 *
 * Such code has parts that no visible jump leads to: those that an interpreter dispatches
 * to, that exceptions land in, or that will be patched.  Knowing the habit, one need not
 * prove the way into them.  A part begins with the whole frame, unless it builds that.
 */
#ifndef JIT_TEMPLATES_H
#define JIT_TEMPLATES_H

#include "flow/state.h"
#include "pieces.h"

struct convention {
	struct state entry;	/* Of code that has just been called. */
	struct state body;	/* With the whole frame. */
	bool learns_body;	/* The code begins with a prologue, whose end is to replace that state. */
};

struct machine native_machine(void);

/* Add one piece for all of CODE. */
void describe_templates(struct pieces *pieces, const struct code *code, struct convention convention);

#endif
