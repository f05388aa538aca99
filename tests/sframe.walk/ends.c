// SPDX-License-Identifier: GPL-3.0-or-later
/* Each reason for which a walk ends, as the tracepoint names it. */
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "generated.h"
#include "stack.h"

static bool ends_in(const struct generated *code, const char *end)
{
	return !walks_through(code) && walk_from(code)->depth == 2 && walk_ended(end);
}

static __attribute__((noipa)) void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		capture_stacks();
	__asm__ volatile("");
}

int main(void)
{
	struct generated code = generate();
	uint8_t *cfa_offset = memrchr(code.table, 48, code.table_size);
	int room;

	check(ends_in(&code, "no-table"), "no table");
	require(!register_text(&code, 0, TEXT_SIZE));
	check(walks_through(&code) && walk_ended("outermost") && !kernel_walk.guesses,
	      "the entry point is the outermost frame, though it has no entry");

	require(!mprotect(code.table, PAGE, PROT_NONE));
	check(ends_in(&code, "page-missing"), "a table that cannot be read");
	require(!mprotect(code.table, PAGE, PROT_READ | PROT_WRITE));

	*cfa_offset = 0;
	check(ends_in(&code, "not-followable"), "a rule that leads nowhere");
	*cfa_offset = 48;

	cfa_offset[-1] ^= 0x60;
	check(ends_in(&code, "bad-table"), "a corrupt row");
	cfa_offset[-1] ^= 0x60;
	code.table[0]++;
	check(ends_in(&code, "bad-table"), "a corrupt header");
	code.table[0]--;
	check(walks_through(&code), "none of which has cost the table its registration");

	recurse(0);
	room = 510 - kernel_walk.depth;
	recurse(room);
	check(kernel_stack_is_true() && walk_ended("outermost"), "a stack that just fits");
	recurse(room + 1);
	check(kernel_walk.depth == 510 && walk_ended("depth-limit"), "and one that does not");
	return checks_done();
}
