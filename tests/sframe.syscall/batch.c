// SPDX-License-Identifier: GPL-3.0-or-later
/* The batch ops, their descriptors, and the limit on ranges. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>

#include "check.h"
#include "generated.h"
#include "registry.h"

#define REGISTER STACKTRACE_REGISTER_SFRAME_BATCH
#define UNREGISTER STACKTRACE_UNREGISTER_SFRAME_BATCH
#define ENTRY_SIZE sizeof(struct stacktrace_sframe)
#define MAX_RANGES 65536

static struct generated code;

static long batch(int op, const void *entries, size_t count, size_t size)
{
	return setup(op, entries, count, (void *)size, 0);
}

static struct stacktrace_sframe describe(const void *text, size_t size)
{
	return (struct stacktrace_sframe){
		(uintptr_t)code.table, code.table_size, (uintptr_t)text, size, .result = 1 };
}

static const char *state(void)
{
	static struct registration registration;

	require(find_registered(code.text + FUNCTION_OFFSET, &registration));
	return registration.state;
}

static void test_results(void)
{
	static const int want[] = { 0, -EEXIST, -EINVAL, -EFAULT, -EINVAL, -EINVAL, 0 };
	struct stacktrace_sframe entries[] = {
		describe(code.text, 16), describe(code.text + 15, 16), describe(code.text + 32, 0),
		describe(code.text + TEXT_SIZE, 16), describe(code.table, 16),
		describe(code.text + 64, 16), describe(code.text + FUNCTION_OFFSET, FUNCTION_SIZE),
	};

	entries[5].flags = STACKTRACE_SFRAME_EXTENDS << 1;
	check_equal(batch(REGISTER, entries, ARRAY_SIZE(entries), ENTRY_SIZE), 5,
		    "a batch returns how many entries failed");
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		check_equal(entries[i].result, want[i], "the result of entry %zu", i);
	check(walks_through(&code), "an entry after failed ones works");

	check(batch(UNREGISTER, entries, 2, ENTRY_SIZE) == 1 && !entries[0].result &&
	      entries[1].result == -ENOENT && registry_matches_maps(), "unregistering in a batch");
}

static void test_array(void)
{
	struct stacktrace_sframe entry = describe(code.text, 16);
	static const struct stacktrace_sframe read_only = { .flags = 1 };
	struct { struct stacktrace_sframe known; uint64_t more; } grown[] = {
		{ describe(code.text, 16), 1 }, { describe(code.text, 16), 0 },
	};

	check_equal(batch(REGISTER, &entry, 0, ENTRY_SIZE), -EINVAL, "EINVAL: no entries");
	check_equal(batch(REGISTER, &entry, MAX_RANGES + 1, ENTRY_SIZE), -EINVAL, "EINVAL: too many");
	check_equal(batch(REGISTER, &entry, 1, ENTRY_SIZE - 8), -EINVAL, "EINVAL: short entries");
	check_equal(batch(REGISTER, &entry, 1, ENTRY_SIZE + 1), -EINVAL, "EINVAL: odd entries");
	check_equal(batch(REGISTER, &entry, 1, 1 << 20), -EINVAL, "EINVAL: huge entries");
	check_equal(batch(REGISTER, (void *)-8, 1, ENTRY_SIZE), -EINVAL, "EINVAL: wrap-around");
	check_equal(setup(REGISTER, &entry, 1, (void *)ENTRY_SIZE, 1), -EINVAL,
		    "EINVAL: the reserved argument");
	check_equal(batch(REGISTER, NULL, 1, ENTRY_SIZE), -EFAULT, "EFAULT: no array");
	check_equal(batch(REGISTER, &read_only, 1, ENTRY_SIZE), -EFAULT, "EFAULT: a read-only array");

	check(batch(REGISTER, grown, 2, sizeof(grown[0])) == 1 && grown[0].known.result == -E2BIG &&
	      !grown[1].known.result, "a longer descriptor works if the unknown part is zero");
	require(!unregister(code.table));
}

static void test_lazy_header(void)
{
	struct stacktrace_sframe entry = describe(code.text, TEXT_SIZE);
	unsigned char resident = 1;
	void *untouched = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	entry.table_start = (uintptr_t)untouched;
	check(!batch(REGISTER, &entry, 1, ENTRY_SIZE) && !mincore(untouched, PAGE, &resident) &&
	      !resident, "registering does not touch the table");
	require(!unregister(untouched));

	entry = describe(code.text, TEXT_SIZE);
	code.table[0] ^= 1;
	require(!batch(REGISTER, &entry, 1, ENTRY_SIZE));
	check(!strcmp(state(), "unread"), "a table starts unread");
	check(!walks_through(&code) && !strcmp(state(), "bad"), "a walk finds a bad header");
	code.table[0] ^= 1;
	check(walks_through(&code) && !strcmp(state(), "ok"), "a mended table is used");

	require(!mprotect(code.table, PAGE, PROT_NONE));
	check(!walks_through(&code) && !strcmp(state(), "ok"), "an unreadable table is not bad");
	require(!mprotect(code.table, PAGE, PROT_READ | PROT_WRITE));
	check(walks_through(&code), "and works again once it is readable");
	require(!unregister(code.table));
}

static void test_bias(void)
{
	struct stacktrace_sframe entry = describe(code.text, TEXT_SIZE);
	uint8_t *copy = memcpy(malloc(code.table_size), code.table, code.table_size);
	struct registration registration;

	entry.table_start = (uintptr_t)copy;
	require(!batch(REGISTER, &entry, 1, ENTRY_SIZE));
	check(!walks_through(&code), "a table that has moved is no use without a bias");
	require(!unregister(copy));

	entry.bias = code.table - copy;
	require(!batch(REGISTER, &entry, 1, ENTRY_SIZE));
	check(walks_through(&code) && find_registered(code.text, &registration) &&
	      registration.bias == (unsigned long)entry.bias, "with one, it works");
	require(!unregister(copy));
	free(copy);
}

static bool child_is_full(void)
{
	return count_registered("") == MAX_RANGES;
}

static void test_limit(void)
{
	static struct stacktrace_sframe entries[MAX_RANGES];
	uint8_t *text = mmap(NULL, MAX_RANGES, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long present;

	require(!register_text(&code, FUNCTION_OFFSET, FUNCTION_SIZE));
	present = count_registered("");
	for (size_t i = 0; i < MAX_RANGES; i++)
		entries[i] = describe(text + i, 1);

	check(batch(REGISTER, entries, MAX_RANGES, ENTRY_SIZE) == present &&
	      entries[MAX_RANGES - present].result == -ENOSPC, "a process can have 65,536 ranges");
	check_equal(register_text(&code, 0, 1), -ENOSPC, "ENOSPC: one more");
	check_equal(register_text(&code, FUNCTION_OFFSET, 1), -EEXIST, "EEXIST: before ENOSPC");
	check(walks_through(&code), "a full registry works");
	check(in_child(child_is_full), "a child lists them all");
	check(!unregister(code.table) && !register_text(&code, 0, 1), "unregistering makes room");
}

int main(void)
{
	code = generate();
	test_results();
	test_array();
	test_lazy_header();
	test_bias();
	test_limit();
	return checks_done();
}
