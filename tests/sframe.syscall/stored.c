// SPDX-License-Identifier: GPL-3.0-or-later
/* STACKTRACE_SFRAME_STORED: tables whose mappings belong to the kernel. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "handover.h"
#include "registry.h"
#include "stack.h"

/* More than all else that the process maps. */
#define LARGE (1UL << 30)

/* Where the table has two fields of its one entry. */
#define FUNCTION_START 28
#define ROWS_OFFSET (FUNCTION_START + 12)

static struct generated code;
static int file;

static void *map_table(size_t size)
{
	return map_stored_table(&code, size, &file);
}

static long hand_over(void *table, size_t size)
{
	return register_stored(&code, table, size, 0, TEXT_SIZE);
}

static void *add_table(size_t size)
{
	void *table = map_table(size);

	require(!hand_over(table, size));
	return table;
}

static bool is_mapped(void *addr)
{
	return !msync(addr, PAGE, MS_ASYNC);
}

static bool is_in_use(const void *table)
{
	struct registration range;

	return find_registered(code.text, &range) && range.table_start == (uintptr_t)table;
}

static bool needs_own_mapping(void)
{
	uint8_t *table = map_table(2 * PAGE);
	void *shared = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);
	void *writable = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);

	return hand_over(table, PAGE) == -EINVAL && hand_over(table + PAGE, PAGE) == -EINVAL &&
	       hand_over(shared, PAGE) == -EINVAL && hand_over(writable, PAGE) == -EINVAL &&
	       hand_over(map(NULL, PAGE, PROT_READ), PAGE) == -EINVAL && is_mapped(table) &&
	       !hand_over(table, PAGE + 1) && walks_through(&code);
}

static bool covers_same_text_only(void)
{
	void *table = map_table(PAGE);

	require(!register_text(&code, 0, TEXT_SIZE));
	return register_stored(&code, table, PAGE, 0, TEXT_SIZE - 1) == -EEXIST &&
	       register_stored(&code, table, PAGE, 1, TEXT_SIZE - 1) == -EEXIST && !hand_over(table, PAGE) &&
	       hand_over(map_table(PAGE), PAGE) == -EEXIST && register_text(&code, 0, TEXT_SIZE) == -EEXIST;
}

static bool hides_and_uncovers(void)
{
	struct stacktrace_sframe entry = { .text_start = (uintptr_t)code.text, .flags = STACKTRACE_SFRAME_STORED };
	size_t count;
	void *table;

	require(!register_text(&code, 0, TEXT_SIZE));
	count = count_registered("");
	table = add_table(PAGE);
	return is_in_use(table) && count_registered("") == count &&
	       !submit_one(STACKTRACE_UNREGISTER_SFRAME_BATCH, &entry) && !is_mapped(table) &&
	       entry.table_start == (uintptr_t)table && entry.table_length == (size_t)PAGE &&
	       is_in_use(code.table) && walks_through(&code) &&
	       submit_one(STACKTRACE_UNREGISTER_SFRAME_BATCH, &entry) == -ENOENT && is_in_use(code.table);
}

static bool outlives_table_beneath(void)
{
	void *table;

	require(!register_text(&code, 0, TEXT_SIZE));
	table = add_table(PAGE);
	return !unregister(code.table) && is_in_use(table) && walks_through(&code);
}

static size_t damaged_byte;

static bool is_followed(void)
{
	return !walk_from(&code)->guesses && walk_ended("outermost");
}

static bool falls_back(void)
{
	const uint8_t damaged = ~code.table[damaged_byte];
	void *table = add_table(PAGE);

	require(pwrite(file, &damaged, 1, damaged_byte) == 1 && !is_followed());
	require(!unregister(table) && !register_text(&code, 0, TEXT_SIZE) && !hand_over(table, PAGE));
	return is_followed() && walks_through(&code);
}

static bool falls_back_for_byte(size_t offset)
{
	damaged_byte = offset;
	return in_child(falls_back);
}

static bool falls_back_at_fault(void)
{
	require(!register_text(&code, 0, TEXT_SIZE));
	add_table(PAGE);
	return !ftruncate(file, 0) && walks_through(&code);
}

static bool goes_with_last_text(void)
{
	void *table = map_table(PAGE);

	require(!register_stored(&code, table, PAGE, 0, PAGE) && !register_stored(&code, table, PAGE, PAGE, PAGE));
	return !munmap(code.text, PAGE) && is_mapped(table) && !munmap(code.text + PAGE, PAGE) && !is_mapped(table);
}

static bool is_given_back(void)
{
	void *table = add_table(PAGE);

	return !unregister(table) && !munmap(code.text, TEXT_SIZE) && is_mapped(table);
}

static bool spares_successor(void)
{
	void *table = add_table(PAGE);

	map(table, PAGE, PROT_READ);
	return !munmap(code.text, TEXT_SIZE) && is_mapped(table);
}

static void set_limit(int resource, size_t bytes)
{
	require(!setrlimit(resource, &(struct rlimit){ bytes, bytes }));
}

static bool can_map(size_t size)
{
	return mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static bool newest_gives_way(void)
{
	void *older = map_table(LARGE), *newer = map_table(LARGE);

	require(!register_stored(&code, older, LARGE, 0, PAGE) && !register_stored(&code, newer, LARGE, PAGE, PAGE));
	set_limit(RLIMIT_AS, 2 * LARGE + LARGE / 2);
	return !can_map(3 * LARGE) && is_mapped(newer) &&
	       can_map(LARGE) && !is_mapped(newer) && is_mapped(older) && can_map(LARGE) && !is_mapped(older);
}

static bool counts_shared_table_once(void)
{
	void *table = map_table(LARGE);

	require(!register_stored(&code, table, LARGE, 0, PAGE) && !register_stored(&code, table, LARGE, PAGE, PAGE));
	set_limit(RLIMIT_AS, LARGE + LARGE / 2);
	return !can_map(2 * LARGE) && can_map(LARGE) && !is_mapped(table) && registry_matches_maps();
}

static bool sealed_table_counts(void)
{
	void *table = add_table(LARGE);

	require(!syscall(SYS_mseal, table, LARGE, 0));
	set_limit(RLIMIT_AS, LARGE + LARGE / 2);
	return !can_map(LARGE) && is_in_use(table);
}

static bool is_refused_over_limit(void)
{
	void *table = map_table(LARGE);

	set_limit(RLIMIT_AS, LARGE);
	return hand_over(table, LARGE) == -ENOMEM && is_mapped(table);
}

static bool cannot_be_locked(void)
{
	void *table = add_table(LARGE);

	set_limit(RLIMIT_MEMLOCK, LARGE / 2);
	require(!setuid(65534));
	return mlock2(table, LARGE, MLOCK_ONFAULT) && is_mapped(table) &&
	       !mlockall(MCL_CURRENT | MCL_ONFAULT) && !is_mapped(table);
}

static bool needs_room(void)
{
	set_limit(RLIMIT_AS, LARGE + LARGE / 2);
	return can_map(LARGE) && is_in_use(code.table) && walks_through(&code);
}

static bool gives_way_in_child(void)
{
	void *table;

	require(!register_text(&code, 0, TEXT_SIZE));
	table = add_table(LARGE);
	return in_child(needs_room) && is_in_use(table) && is_mapped(table);
}

int main(void)
{
	code = generate();
	check(in_child(needs_own_mapping), "a stored table needs a private, read-only file mapping to itself");
	check(in_child(covers_same_text_only), "it can lie over one range, with the very same text");
	check(in_child(hides_and_uncovers), "which comes back when it is unregistered, and so unmapped");
	check(in_child(outlives_table_beneath), "the range beneath can end first");
	check(falls_back_for_byte(0), "a walk goes to the range beneath when the header is bad");
	check(falls_back_for_byte(FUNCTION_START + 1), "or there is no entry");
	check(falls_back_for_byte(ROWS_OFFSET + 1), "or the entry is bad");
	check(in_child(falls_back_at_fault), "or the table cannot be read");
	check(in_child(goes_with_last_text), "the table is unmapped with the last of its text");
	check(in_child(is_given_back), "but not once it is unregistered without the flag");
	check(in_child(spares_successor), "nor is what has been mapped over it");
	check(in_child(newest_gives_way), "at a limit the newest table gives way, and only if that helps");
	check(in_child(gives_way_in_child), "in a child of fork alone");
	check(in_child(counts_shared_table_once), "a table of two ranges counts once");
	check(in_child(sealed_table_counts), "a sealed table buys no room");
	check(in_child(is_refused_over_limit), "ENOMEM: the process is over a limit");
	check(in_child(cannot_be_locked), "a table does not get round RLIMIT_MEMLOCK");
	return checks_done();
}
