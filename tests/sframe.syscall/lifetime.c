// SPDX-License-Identifier: GPL-3.0-or-later
/* Registrations across fork, exec and changes to the mappings. */
#include <string.h>
#include <sys/mman.h>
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
	execl("/proc/self/exe", "lifetime", "after-exec", NULL);
	return false;
}

static void map_over(void *addr, size_t size, int protection)
{
	require(mmap(addr, size, protection, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == addr);
}

static void test_mappings(void)
{
	static uint8_t saved[TEXT_SIZE];

	register_new_code();
	require(!munmap(code.text + TEXT_SIZE, PAGE) && !munmap(generate().text, TEXT_SIZE));
	check(walks_through(&code), "unmapping other memory changes nothing");

	memcpy(saved, code.text, TEXT_SIZE);
	map_over(code.text, TEXT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
	memcpy(code.text, saved, TEXT_SIZE);
	check(walks_through(&code), "text that is mapped over keeps its table");

	require(!munmap(code.text + 3 * PAGE, PAGE));
	check(!find_registered(code.text, NULL), "unmapping part of the text ends the range");
	check_equal(register_text(&code, 0, 2 * PAGE), 0, "the rest can be registered again");

	require(!munmap(code.table, PAGE));
	check(!find_registered(code.text, NULL), "unmapping the table ends the range");

	register_new_code();
	map_over(code.table, PAGE, PROT_READ);
	check(!find_registered(code.text, NULL), "so does mapping over it");
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "after-exec"))
		return !registry_matches_maps();

	register_new_code();
	check(in_child(use_and_drop), "a child has its parent's registrations");
	check(walks_through(&code), "what a child drops, its parent keeps");
	check(in_child(exec_afresh), "exec starts afresh");
	test_mappings();
	return checks_done();
}
