// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdlib.h>

#include "check.h"
#include "shadow.h"

/* Addresses further apart than this are on different stacks. */
#define LARGEST_FRAME (1 << 20)

void shadow_call(struct shadow *shadow, uint64_t return_address, uint64_t slot)
{
	struct call *call = malloc(sizeof(*call));

	require(call);
	*call = (struct call){ return_address, slot, shadow->innermost, shadow->latest };
	shadow->innermost = shadow->latest = call;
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

bool shadow_return(struct shadow *shadow, uint64_t pc, uint64_t sp, uint64_t top)
{
	if (shadow->innermost && returns_to(shadow->innermost, pc, sp)) {
		shadow_pop(shadow);
		return false;
	}

	/* setcontext() returns from the call that saved the context... */
	for (const struct call *call = shadow->latest; call; call = call->earlier) {
		if (returns_to(call, pc, sp)) {
			shadow->innermost = call->caller;
			return true;
		}
	}

	/* ...or enters a function for which makecontext() has faked a caller. */
	shadow->innermost = NULL;
	shadow_call(shadow, top, sp);
	return true;
}

bool shadow_jump(struct shadow *shadow, uint64_t sp)
{
	const struct call *call = shadow->innermost, *abandoned = NULL;

	if (!call || call->slot - sp < LARGEST_FRAME)
		return false;

	/* longjmp() and exceptions go on in a frame that is still there. */
	for (; call; call = call->caller)
		if (sp - call->slot - 1 < LARGEST_FRAME)
			abandoned = call;
	require(abandoned);
	shadow->innermost = abandoned->caller;
	return true;
}

size_t shadow_chain(const struct shadow *shadow, uint64_t pc, uint64_t *chain, size_t room)
{
	size_t depth = 0;

	chain[depth++] = pc;
	for (const struct call *call = shadow->innermost; call; call = call->caller) {
		require(depth < room);
		chain[depth++] = call->return_address;
	}
	return depth;
}
