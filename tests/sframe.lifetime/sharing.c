// SPDX-License-Identifier: GPL-3.0-or-later
/* After fork, what either process does to its registrations is not seen by the other. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"

static struct generated code, other;

static bool is_as_before(void)
{
	return walks_through(&code) && !find_registered(other.text, NULL);
}

static bool register_other(void)
{
	return !register_text(&other, 0, TEXT_SIZE) && walks_through(&other) && walks_through(&code);
}

static bool drop(void)
{
	return !unregister(code.table) && registry_matches_maps();
}

static bool unmap_text(void)
{
	return !munmap(code.text, PAGE) && registry_matches_maps();
}

static bool unmap_table(void)
{
	return !munmap(code.table, PAGE) && registry_matches_maps();
}

static bool move_over_text(void)
{
	return mremap(map(NULL, PAGE, PROT_READ | PROT_EXEC), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
		      code.text) == code.text && walks_through(&code);
}

static bool (*change)(void);

static bool parent_changes(void)
{
	int ends[2], status;
	bool changed;

	require(!pipe(ends));
	if (!fork()) {
		close(ends[1]);
		_exit(read(ends[0], &status, 1) || !is_as_before());
	}
	changed = change();
	close(ends[1]);
	return wait(&status) > 0 && !status && changed;
}

static void test(bool (*to_make)(void), const char *name)
{
	change = to_make;
	check(in_child(change) && is_as_before(), "%s, in the child", name);
	check(in_child(parent_changes) && is_as_before(), "%s, in the parent", name);
}

int main(void)
{
	code = generate();
	other = generate();
	require(!register_text(&code, 0, TEXT_SIZE) && is_as_before());

	test(register_other, "registering");
	test(drop, "unregistering");
	test(unmap_text, "unmapping text");
	test(unmap_table, "unmapping a table");
	test(move_over_text, "moving a page over text");
	return checks_done();
}
