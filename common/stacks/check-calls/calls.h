/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Can one frame lie directly above another? */
#ifndef CALLS_H
#define CALLS_H

#include "object.h"

struct place {
	struct object *object;
	uint64_t address;
};

enum link {
	NO_CALL = 1,
	CALL_TO_ANOTHER,
	CALL,
	/* The caller is a signal trampoline, and its own caller was interrupted. */
	SIGNAL,
};

bool is_signal_trampoline(struct place place);

/* @caller is a return address in a file that can be read; @callee is within an instruction. */
enum link link_between(struct place caller, struct place callee);

#endif
