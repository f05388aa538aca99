/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A thread's true call stack, kept by watching its instructions.  It reads no unwind table. */
#ifndef SHADOW_H
#define SHADOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "walks.h"

/* Never changed or freed, so that copies of a shadow can share them. */
struct call {
	uint64_t return_address;
	uint64_t slot;			/* The word below the caller's stack pointer. */
	const struct call *caller;
	const struct call *earlier;	/* In time, whether it has returned or not. */
	bool interrupted;		/* By a signal, at RETURN_ADDRESS itself. */
};

struct shadow {
	const struct call *innermost, *latest;
};

void shadow_call(struct shadow *shadow, uint64_t return_address, uint64_t slot);
void shadow_interrupt(struct shadow *shadow, uint64_t pc, uint64_t slot);
void shadow_pop(struct shadow *shadow);

/*
 * A return or an indirect jump has arrived at PC, with TOP at SP on the stack.
 * These return true if it left its function in another way than for its caller.
 */
bool shadow_return(struct shadow *shadow, uint64_t pc, uint64_t sp, uint64_t top);
bool shadow_jump(struct shadow *shadow, uint64_t sp);

/* The same for an indirect jump where there is a link register, which can also be a return. */
bool shadow_branch(struct shadow *shadow, uint64_t pc, uint64_t sp);

/* PC and the return addresses; and for each frame, an address in the instruction that it is at. */
struct chain {
	size_t depth;
	uint64_t frames[WALK_MAX], places[WALK_MAX];
};

void shadow_chain(const struct shadow *shadow, uint64_t pc, struct chain *chain);

#endif
