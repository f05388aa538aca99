// SPDX-License-Identifier: GPL-3.0-or-later
/* Registrations across fork, exec and changes to the mappings. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"

static struct generated code;

static void register_new_code(void)
{
	code = generate();
	require(!register_text(&code, 0, TEXT_SIZE));
}

static bool use_and_drop(void)
{
	return walks_through(&code) && !unregister(code.table) && !walks_through(&code);
}

static bool exec_afresh(void)
{
	execl("/proc/self/exe", "mappings", "after-exec", NULL);
	return false;
}

static void test_mappings(void)
{
	uint8_t saved[TEXT_SIZE];

	register_new_code();
	require(!munmap(code.text + TEXT_SIZE, PAGE) && !munmap(generate().text, TEXT_SIZE));
	check(walks_through(&code), "unmapping other memory changes nothing");

	memcpy(saved, code.text, TEXT_SIZE);
	map(code.text, TEXT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
	memcpy(code.text, saved, TEXT_SIZE);
	check(walks_through(&code), "text that is mapped over keeps its table");

	require(!munmap(code.text + 3 * PAGE, PAGE));
	check(!find_registered(code.text, NULL), "unmapping part of the text ends the range");
	check_equal(register_text(&code, 0, 2 * PAGE), 0, "the rest can be registered again");

	require(!munmap(code.table, PAGE));
	check(!find_registered(code.text, NULL), "unmapping the table ends the range");

	register_new_code();
	map(code.table, PAGE, PROT_READ);
	check(!find_registered(code.text, NULL), "so does mapping over it");
}

static void *move(void *from, size_t size, void *to)
{
	require(mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
	return to;
}

static void test_moves(void)
{
	uint8_t *copy = map(NULL, TEXT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);

	register_new_code();
	move(memcpy(copy, code.text, TEXT_SIZE), TEXT_SIZE, code.text);
	check(walks_through(&code), "text that a copy is moved over keeps its table");

	copy = move(code.text, TEXT_SIZE, map(NULL, TEXT_SIZE, PROT_NONE));
	check(!find_registered(code.text, NULL) && !find_registered(copy, NULL),
	      "moving the text away ends the range");
	move(copy, TEXT_SIZE, code.text);
	check(!walks_through(&code) && !register_text(&code, 0, TEXT_SIZE) && walks_through(&code),
	      "moving it back does not revive it, but registering does");

	require(mremap(code.text, TEXT_SIZE, TEXT_SIZE - PAGE, 0) == code.text);
	check(!find_registered(code.text, NULL), "shrinking the text ends the range");

	register_new_code();
	move(code.table, PAGE, map(NULL, PAGE, PROT_NONE));
	check(!find_registered(code.text, NULL), "so does moving the table away");

	register_new_code();
	move(map(NULL, PAGE, PROT_READ), PAGE, code.table);
	check(!find_registered(code.text, NULL), "or moving something over it");
}

static void test_protection(void)
{
	register_new_code();
	require(!mprotect(code.text, TEXT_SIZE, PROT_NONE) && !mprotect(code.table, PAGE, PROT_NONE));
	check(find_registered(code.text, NULL), "mprotect ends nothing");
	require(!mprotect(code.text, TEXT_SIZE, PROT_READ | PROT_EXEC) &&
		!mprotect(code.table, PAGE, PROT_READ));
	check(walks_through(&code), "and once it is undone, the table works again");

	require(!syscall(SYS_mseal, code.text, TEXT_SIZE, 0) && !syscall(SYS_mseal, code.table, PAGE, 0));
	check(munmap(code.table, PAGE) && errno == EPERM && munmap(code.text, PAGE) && walks_through(&code),
	      "an munmap that mseal refuses ends nothing");
	check(!unregister(code.table) && !register_text(&code, 0, TEXT_SIZE),
	      "sealed memory can be unregistered and registered");
}

/* Text from a file, in more ranges than can be suspended. */
static bool holes_are_limited(void)
{
	const size_t before = count_registered(""), nr_ranges = 300, limit = 256;
	uint8_t *text = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, memfd_create("text", 0), 0);

	code = generate();
	for (size_t i = 0; i < nr_ranges; i++)
		require(!register_unread(code.table, code.table_size, text + i, 1));
	return !munmap(text, PAGE) && count_registered("") == before &&
	       map(text, PAGE, PROT_EXEC) && count_registered("") == before + limit;
}

static bool lacks_only_code(void)
{
	return !find_registered(code.text, NULL) && find_registered(lacks_only_code, NULL);
}

static void test_dont_fork(void)
{
	register_new_code();
	require(!madvise(code.text + 3 * PAGE, PAGE, MADV_DONTFORK));
	check(in_child(lacks_only_code) && walks_through(&code), "MADV_DONTFORK on part of the text");

	register_new_code();
	require(!madvise(code.table, PAGE, MADV_DONTFORK));
	check(in_child(lacks_only_code) && walks_through(&code), "MADV_DONTFORK on the table");
}

/* The arguments are copied into the new address space, so that one exists by then. */
static bool survives_failed_exec(void)
{
	static char too_long[1 << 22];
	size_t before = count_registered("");

	memset(too_long, 'x', sizeof(too_long) - 1);
	return execl("/proc/self/exe", too_long, NULL) && errno == E2BIG &&
	       count_registered("") == before && walks_through(&code);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "after-exec"))
		return !registry_matches_maps();

	register_new_code();
	check(in_child(use_and_drop), "a child has its parent's registrations");
	check(walks_through(&code), "what a child drops, its parent keeps");
	check(in_child(exec_afresh), "exec starts afresh");
	check(survives_failed_exec(), "a failed exec changes nothing");
	test_mappings();
	test_moves();
	check(in_child(holes_are_limited), "at most 256 ranges are suspended");
	test_protection();
	test_dont_fork();
	return checks_done();
}
