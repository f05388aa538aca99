// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>

#include "check.h"
#include "shadow.h"

/* Addresses further apart than this are on different stacks. */
#define LARGEST_FRAME (1 << 20)

static void push(struct shadow *shadow, uint64_t return_address, uint64_t slot, bool interrupted)
{
	struct call *call = malloc(sizeof(*call));

	require(call);
	*call = (struct call){ return_address, slot, shadow->innermost, shadow->latest, interrupted };
	shadow->innermost = shadow->latest = call;
}

void shadow_call(struct shadow *shadow, uint64_t return_address, uint64_t slot)
{
	push(shadow, return_address, slot, false);
}

void shadow_interrupt(struct shadow *shadow, uint64_t pc, uint64_t slot)
{
	push(shadow, pc, slot, true);
}

void shadow_pop(struct shadow *shadow)
{
	require(shadow->innermost);
	shadow->innermost = shadow->innermost->caller;
}

static bool returns_to(const struct call *call, uint64_t pc, uint64_t sp)
{
	return call->return_address == pc && call->slot + 8 == sp;
}

/* setcontext() returns from the call that saved the context. */
static bool resume_context(struct shadow *shadow, uint64_t pc, uint64_t sp)
{
	for (const struct call *call = shadow->latest; call; call = call->earlier) {
		if (returns_to(call, pc, sp)) {
			shadow->innermost = call->caller;
			return true;
		}
	}
	return false;
}

/* longjmp() and exceptions go on in a frame that is still there. */
static bool abandon_calls(struct shadow *shadow, uint64_t sp)
{
	const struct call *abandoned = NULL;

	for (const struct call *call = shadow->innermost; call; call = call->caller)
		if (sp - call->slot - 1 < LARGEST_FRAME)
			abandoned = call;
	if (abandoned)
		shadow->innermost = abandoned->caller;
	return abandoned;
}

bool shadow_return(struct shadow *shadow, uint64_t pc, uint64_t sp, uint64_t top)
{
	if (shadow->innermost && returns_to(shadow->innermost, pc, sp)) {
		shadow_pop(shadow);
		return false;
	}

	/* A new context is a function for which makecontext() has faked a caller. */
	if (!resume_context(shadow, pc, sp)) {
		shadow->innermost = NULL;
		shadow_call(shadow, top, sp);
	}
	return true;
}

bool shadow_jump(struct shadow *shadow, uint64_t sp)
{
	if (!shadow->innermost || shadow->innermost->slot - sp < LARGEST_FRAME)
		return false;
	require(abandon_calls(shadow, sp));
	return true;
}

bool shadow_branch(struct shadow *shadow, uint64_t pc, uint64_t sp)
{
	const struct call *call = shadow->innermost;

	if (call && returns_to(call, pc, sp)) {
		shadow_pop(shadow);
		return false;
	}
	if (call ? call->slot + 8 - sp < LARGEST_FRAME : !resume_context(shadow, pc, sp))
		return false;

	/* A new context begins in a trampoline, which has no caller. */
	if (call && !abandon_calls(shadow, sp) && !resume_context(shadow, pc, sp))
		shadow->innermost = NULL;
	return true;
}

void shadow_chain(const struct shadow *shadow, uint64_t pc, struct chain *chain)
{
	chain->frames[0] = chain->places[0] = pc;
	chain->depth = 1;
	for (const struct call *call = shadow->innermost; call; call = call->caller) {
		require(chain->depth < WALK_MAX);
		chain->frames[chain->depth] = call->return_address;
		chain->places[chain->depth++] = call->return_address - !call->interrupted;
	}
}
