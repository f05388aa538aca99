// SPDX-License-Identifier: GPL-3.0-or-later
/* Checkpoint and restore: the lines of /proc/PID/sframe are enough to make the registry again. */
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>

#include "check.h"
#include "generated.h"
#include "registry.h"

#define ROOM 32

static long submit(int op, struct stacktrace_sframe *entries, size_t count)
{
	return setup(op, entries, count, (void *)sizeof(*entries), 0);
}

/* A table away from where it was made for needs a bias; this one's is negative. */
static void register_with_bias(const struct generated *code)
{
	uint8_t *copy = memmove(code->table + 1024, code->table, code->table_size);
	struct stacktrace_sframe entry = {
		(uintptr_t)copy, code->table_size, (uintptr_t)code->text, TEXT_SIZE, code->table - copy
	};

	require(!submit(STACKTRACE_REGISTER_SFRAME_BATCH, &entry, 1));
}

int main(void)
{
	static struct registration before[ROOM], after[ROOM];
	struct generated biased = generate(), split = generate();
	struct stacktrace_sframe entries[ROOM] = { 0 };
	size_t count;

	register_with_bias(&biased);
	require(!register_text(&split, 1, PAGE - 1) && !register_text(&split, PAGE, PAGE));
	count = read_registry(before, ROOM);
	for (size_t i = 0; i < count; i++) {
		const struct registration *r = &before[i];

		entries[i] = (struct stacktrace_sframe){
			r->table_start, r->table_end - r->table_start,
			r->text_start, r->text_end - r->text_start, r->bias
		};
		unregister((void *)r->table_start);
	}
	check(count == 7 && !count_registered("") && !walks_through(&biased), "every range can be dropped");

	check_equal(submit(STACKTRACE_REGISTER_SFRAME_BATCH, entries, count), 0, "and replayed in one call");
	require(read_registry(after, ROOM) == count);
	for (size_t i = 0; i < count; i++)
		memcpy(after[i].state, before[i].state, sizeof(after[i].state));
	check(!memcmp(before, after, sizeof(before)), "which gives the same lines");
	check(walks_through(&biased) && walks_through(&split), "and the same stacks");
	return checks_done();
}
