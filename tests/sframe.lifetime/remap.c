// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: remap LIBRARY [stored]
 * Text that is mapped again in place keeps its stacks, and other code there does not get its rules.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"
#include "remapper.h"
#include "stack.h"

#define CODE (PROT_READ | PROT_EXEC)

static const struct way {
	const char *name;
	bool unmap_first;
	enum placement placement;
} ways[] = {
	{ "MAP_FIXED", false, BY_MAP_FIXED },
	{ "mremap", false, BY_MREMAP },
	{ "a memfd", false, BY_MEMFD },
	{ "munmap and MAP_FIXED", true, BY_MAP_FIXED },
	{ "munmap and MAP_FIXED_NOREPLACE", true, BY_NOREPLACE },
	{ "munmap and a hint", true, BY_HINT },
	{ "munmap and mremap", true, BY_MREMAP },
	{ "munmap and a memfd", true, BY_MEMFD },
	{ "munmap and a page at a time", true, BY_PAGES },
}, *way;

static const char *path;
static void (*relay)(void (*)(void));
static size_t nr_stored;

/* The pages of the text that is being replaced. */
static struct registration range;
static char *text;
static size_t size;

static void choose_text(const void *code)
{
	require(find_registered(code, &range));
	text = (char *)(range.text_start / PAGE * PAGE);
	size = roundup(range.text_end, PAGE) - (uintptr_t)text;
}

static bool is_complete(void)
{
	relay(capture_stacks);
	return kernel_stack_is_true() && !kernel_walk.guesses;
}

static bool is_registered(void)
{
	return find_registered((void *)range.text_start, NULL);
}

/* The second time, the text is no longer the file's. */
static bool keeps_stacks(void)
{
	return is_complete() && remap_text(text, size, way->unmap_first, way->placement) && is_complete() &&
	       remap_text(text, size, way->unmap_first, way->placement) && is_complete();
}

static void map_file(const char *name, off_t offset)
{
	require(mmap(text, size, CODE, MAP_PRIVATE | MAP_FIXED, open(name, O_RDONLY), offset) == text);
}

static off_t text_offset(void)
{
	Dl_info object;

	require(dladdr(relay, &object));
	return text - (char *)object.dli_fbase;
}

static bool file_again(void)
{
	off_t offset = text_offset();

	require(!munmap(text, size));
	map_file(path, offset);
	return is_complete();
}

/* A stored table has no address to go by, so it stays for when the hole is filled. */
static bool hole_is_not_registered(void)
{
	require(!munmap(text, size));
	return !is_registered() && unregister((void *)range.table_start) == -ENOENT &&
	       map(text, size, CODE) && is_registered() == (range.table_start == STACKTRACE_HELD_TABLE);
}

/* Whatever is put there later, the range has ended, and a stored table is gone. */
static bool has_ended(void)
{
	bool ended = !is_registered() && count_stored_tables() == nr_stored - !!nr_stored;

	map(text, size, CODE);
	return ended && !is_registered();
}

static bool other_file(void)
{
	require(!munmap(text, size));
	map_file("/proc/self/exe", 0);
	return has_ended();
}

static bool other_offset(void)
{
	off_t offset = text_offset();

	require(!munmap(text, size));
	map_file(path, offset + PAGE);
	return has_ended();
}

/* The kernel fills the holes above this one first. */
static bool filled_by_chance(void)
{
	require(!munmap(text, size));
	for (int left = 100000; (size_t)((char *)map(NULL, PAGE, PROT_NONE) - text) >= size; left--)
		require(left);
	return has_ended();
}

/* As dlclose does, where a sandbox denies the call. */
static bool whole_object_unmapped(void)
{
	struct dl_find_object object;

	require(!_dl_find_object(relay, &object));
	require(!munmap(object.dlfo_map_start, (char *)object.dlfo_map_end - (char *)object.dlfo_map_start));
	return has_ended();
}

static bool resumed_range_yields(void)
{
	struct generated code;

	require(is_complete() && !munmap(text, size));
	map(text, size, CODE | PROT_WRITE);
	code = generate_at((uint8_t *)relay);
	return !register_text(&code, FUNCTION_OFFSET, FUNCTION_SIZE) && walk_from(&code)->depth > 5 &&
	       walk_ended("outermost") && count_stored_tables() == nr_stored - !!nr_stored;
}

static bool fills_hole(void)
{
	return map(text, size, CODE) && is_registered();
}

static bool child_fills_hole(void)
{
	require(!munmap(text, size));
	return in_child(fills_hole) && !is_registered() && fills_hole();
}

int main(int argc, char **argv)
{
	require(argc >= 2);
	path = argv[1];
	relay = dlsym(dlopen(path, RTLD_NOW), "relay");
	require(relay);

	choose_text(main);
	for (way = ways; way < ways + ARRAY_SIZE(ways); way++)
		check(in_child(keeps_stacks), "the program keeps its stacks after %s", way->name);
	choose_text(relay);
	for (way = ways; way < ways + ARRAY_SIZE(ways); way++)
		check(in_child(keeps_stacks), "a library keeps its stacks after %s", way->name);

	if (argc > 2)
		require(range.bias && (nr_stored = count_stored_tables()));
	check(in_child(file_again), "and after munmap and its own file");
	check(in_child(child_fills_hole), "a child that fills the hole does so for itself");
	check(in_child(hole_is_not_registered), "a hole is not listed, and cannot be unregistered");
	check(in_child(resumed_range_yields), "new code in the hole can be registered");
	check(in_child(other_file), "another file in the hole ends the range");
	check(in_child(other_offset), "so does another part of the same file");
	check(in_child(filled_by_chance), "or memory that the kernel puts there");
	check(in_child(whole_object_unmapped), "or unmapping the whole object");
	return checks_done();
}
