// SPDX-License-Identifier: GPL-3.0-or-later
/* After fork, what either process does to its registrations is not seen by the other. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"

/* A registry of so many is not copied for an addition, but becomes a base. */
#define MANY 100

static struct generated code, other, filler;
static size_t nr_ranges;

static bool is_as_before(void)
{
	return walks_through(&code) && !find_registered(other.text, NULL) && count_registered("") == nr_ranges;
}

static bool has_lost_code(void)
{
	return !find_registered(code.text + PAGE, NULL) && count_registered("") == nr_ranges - 1;
}

static bool register_other(void)
{
	return !register_text(&other, 0, TEXT_SIZE) && walks_through(&other) && walks_through(&code);
}

static bool drop(void)
{
	return !unregister(code.table) && has_lost_code();
}

static bool unmap_text(void)
{
	return !munmap(code.text, PAGE) && has_lost_code();
}

static bool unmap_table(void)
{
	return !munmap(code.table, PAGE) && has_lost_code();
}

static bool move_over_text(void)
{
	return mremap(map(NULL, PAGE, PROT_READ | PROT_EXEC), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
		      code.text) == code.text && walks_through(&code);
}

static bool overlap(void)
{
	return register_other() && register_text(&code, 1, 1) == -EEXIST && register_text(&other, 1, 1) == -EEXIST;
}

static bool register_and_undo(void)
{
	return register_other() && !unregister(other.table) && is_as_before();
}

static bool register_and_drop(void)
{
	require(register_other());
	nr_ranges++;
	return drop() && walks_through(&other);
}

static bool drop_other(void)
{
	return !unregister(other.table) && is_as_before();
}

static bool register_and_fork(void)
{
	return register_other() && in_child(drop_other) && walks_through(&other) && walks_through(&code);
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
	check(in_child(change) && is_as_before(), "%s, in the child, with %zu ranges", name, nr_ranges);
	check(in_child(parent_changes) && is_as_before(), "%s, in the parent, with %zu ranges", name, nr_ranges);
}

static void test_all(void)
{
	nr_ranges = count_registered("");
	require(is_as_before());
	test(register_other, "registering");
	test(overlap, "registering what overlaps");
	test(register_and_undo, "registering and undoing that");
	test(register_and_drop, "registering and dropping another");
	test(register_and_fork, "registering and forking again");
	test(drop, "unregistering");
	test(unmap_text, "unmapping text");
	test(unmap_table, "unmapping a table");
	test(move_over_text, "moving a page over text");
}

int main(void)
{
	code = generate();
	other = generate();
	filler = generate();
	require(!register_text(&code, 0, TEXT_SIZE));
	test_all();
	for (int i = 0; i < MANY; i++)
		require(!register_text(&filler, i, 1));
	test_all();
	return checks_done();
}
