// SPDX-License-Identifier: GPL-3.0-or-later
/* The decoder, on tables laid out from the specification. */
#include <stdio.h>
#include <stdlib.h>

#include "check.h"
#include "describe.h"
#include "table.h"

#define BASE 0x7f0000100000UL
#define FROM_REG(reg) ((reg) << 3 | 1)
#define AT_REG(reg) ((reg) << 3 | 3)
#define AT_CFA 2
#define ENTRY "cfa=r7+8 ra=[cfa-8] fp=same"

static u8 bytes[1 << 16];
static struct sframe_memory memory = { bytes, BASE, 0 };
static struct sframe_table table;

static const struct function_spec ordinary[] = {
	{ -0x3000, 0x40, .nr_rows = 3, .rows = {
		{ 0, ROW_SP, 0, 1, { 8 } },
		{ 1, ROW_SP, 0, 2, { 16, -16 } },
		{ 4, ROW_FP, 0, 2, { 16, -16 } } } },
	{ -0x2000, 0x1000, .info = 1, .nr_rows = 2, .rows = {
		{ 2, ROW_SP, 0, 1, { 8 } },
		{ 0x800, ROW_SP, 1, 2, { 4000, -300 } } } },
	{ -0x1000, 0x48, FUNCTION_REPEATS, .repeat_size = 24, .nr_rows = 2, .rows = {
		{ 0, ROW_SP, 0, 1, { 8 } },
		{ 11, ROW_SP, 0, 1, { 16 } } } },
	{ 0x10000, 0x30000, .info = 2, .nr_rows = 3, .rows = {
		{ 0, ROW_SP, 0, 1, { 8 } },
		{ 0x10000, ROW_SP, 2, 2, { 100000, -70000 } },
		{ 0x20000, ROW_SP, 0, 0, { 0 } } } },
	{ 0x10000, 0, .nr_rows = 0 },
};

static const struct {
	s64 pc;
	const char *rule, *what;
} ordinary_rules[] = {
	{ -0x3001, "NO_ENTRY", "before the first function" },
	{ -0x3000, ENTRY, "a function's first byte" },
	{ -0x2ffd, "cfa=r7+16 ra=[cfa-8] fp=[cfa-16]", "a row's last byte" },
	{ -0x2ffc, "cfa=r6+16 ra=[cfa-8] fp=[cfa-16]", "a row based on the frame pointer" },
	{ -0x2fc1, "cfa=r6+16 ra=[cfa-8] fp=[cfa-16]", "a function's last byte" },
	{ -0x2fc0, "NO_ENTRY", "between functions" },
	{ -0x1fff, "NO_ENTRY", "before a function's first row" },
	{ -0x1800, "cfa=r7+4000 ra=[cfa-8] fp=[cfa-300]", "two-byte addresses and offsets" },
	{ -0x1000 + 48 + 10, ENTRY, "the start of a repeated block" },
	{ -0x1000 + 48 + 11, "cfa=r7+16 ra=[cfa-8] fp=same", "the end of a repeated block" },
	{ 0x10000, ENTRY, "a function hidden behind an empty one" },
	{ 0x20000, "cfa=r7+100000 ra=[cfa-8] fp=[cfa-70000]", "four-byte addresses and offsets" },
	{ 0x30000, "OUTERMOST", "a row without words" },
	{ 0x40000, "NO_ENTRY", "after the last function" },
	{ 0x100010000, "NO_ENTRY", "4 GB after a function" },
};

/* Tables of one function, which is looked up at its start. */
static const struct {
	u8 version, abi;
	struct function_spec function;
	const char *rule, *what;
} single_rules[] = {
#define ROW(...) .nr_rows = 1, .rows = { { 0, __VA_ARGS__ } }
#define FLEXIBLE(count, ...) { .type = 1, ROW(0, 0, count, { __VA_ARGS__ }) }
	{ 3, ABI_AMD64, { .nr_rows = 0 }, "OUTERMOST", "no rows" },
	{ 2, ABI_AMD64, { .nr_rows = 0 }, "NO_ENTRY", "no rows in version 2" },
	{ 3, ABI_AMD64, { .info = FUNCTION_SIGNAL }, "SIGNAL_TRAMPOLINE", "a signal entry" },
	{ 3, ABI_AMD64, { .info = FUNCTION_SIGNAL, ROW(ROW_SP, 0, 1, { 8 }) }, ENTRY " signal",
	  "a signal entry with rows" },
	{ 3, ABI_AMD64, { .start = 0x500000000, ROW(ROW_SP, 0, 1, { 8 }) }, ENTRY,
	  "a function 20 GB from its table" },
	{ 3, ABI_AMD64, FLEXIBLE(2, FROM_REG(10), 0), "cfa=r10+0 ra=[cfa-8] fp=same",
	  "a flexible CFA" },
	{ 3, ABI_AMD64, FLEXIBLE(5, AT_REG(6), -8, 0, AT_REG(6), 0),
	  "cfa=[r6-8] ra=[cfa-8] fp=[r6+0]", "a realigned stack" },
	{ 3, ABI_AMD64, FLEXIBLE(6, FROM_REG(7), 0, FROM_REG(5), 0, AT_CFA, -24),
	  "cfa=r7+0 ra=r5+0 fp=[cfa-24]", "three flexible rules" },
	{ 3, ABI_AARCH64_LE, FLEXIBLE(2, FROM_REG(31), 16), "cfa=r31+16 ra=same fp=same",
	  "a control word with its top bit set" },
	{ 3, ABI_AARCH64_LE, { ROW(ROW_SP, 0, 1, { 0 }) }, "cfa=r31+0 ra=same fp=same",
	  "an aarch64 leaf" },
	{ 3, ABI_AARCH64_BE, { ROW(ROW_FP | ROW_SIGNED, 1, 3, { 400, -392, -400 }) },
	  "cfa=r29+400 ra=[cfa-392] fp=[cfa-400] signed", "big-endian aarch64, signed" },
	{ 3, ABI_S390X, { ROW(ROW_SP, 0, 3, { 20, 0, -72 }) }, "cfa=r15+320 ra=same fp=[cfa-72]",
	  "s390x's scaled CFA and padding word" },
	{ 2, ABI_S390X, { ROW(ROW_SP, 0, 2, { 0, 16 << 1 | 1 }) }, "cfa=r15+160 ra=r16+0 fp=same",
	  "s390x's register numbers in version 2" },
	{ 3, ABI_S390X, { ROW(ROW_SP, 2, 1, { 0x7fffffff }) }, "BAD_ENTRY", "a CFA out of range" },
	{ 3, ABI_AMD64, { .type = 1 }, "BAD_ENTRY", "a flexible entry without rows" },
	{ 3, ABI_AMD64, FLEXIBLE(2, AT_CFA, 8), "BAD_ENTRY", "a CFA based on itself" },
	{ 3, ABI_AMD64, FLEXIBLE(3, FROM_REG(7), 8, AT_CFA), "BAD_ENTRY", "half a flexible rule" },
	{ 3, ABI_AMD64, { .type = 2, ROW(ROW_SP, 0, 1, { 8 }) }, "BAD_ENTRY", "an unknown type" },
	{ 3, ABI_AMD64, { .info = 3, ROW(ROW_SP, 0, 1, { 8 }) }, "BAD_ENTRY", "a bad address width" },
	{ 3, ABI_AMD64, { ROW(ROW_SP, 3, 1, { 8 }) }, "BAD_ENTRY", "a bad word width" },
	{ 3, ABI_AMD64, { .info = FUNCTION_REPEATS, ROW(ROW_SP, 0, 1, { 8 }) }, "BAD_ENTRY",
	  "a repeated block of no size" },
};

static const struct {
	size_t offset;
	u8 value;
	enum sframe_status status;
	const char *what;
} bad_headers[] = {
	{ 0, 0, SFRAME_BAD_MAGIC, "a bad magic number" },
	{ AT_VERSION, 1, SFRAME_BAD_VERSION, "version 1" },
	{ AT_VERSION, 4, SFRAME_BAD_VERSION, "version 4" },
	{ AT_TABLE_FLAGS, 0x09, SFRAME_BAD_FLAGS, "an unknown flag" },
	{ AT_TABLE_FLAGS, 0, SFRAME_UNSORTED, "an unsorted index" },
	{ AT_ABI, 0, SFRAME_BAD_ABI, "ABI 0" },
	{ AT_ABI, 5, SFRAME_BAD_ABI, "ABI 5" },
	{ AT_ABI, ABI_S390X, SFRAME_BAD_ABI, "an ABI of the other byte order" },
	{ AT_NR_FUNCTIONS + 3, 0x10, SFRAME_TRUNCATED, "an index whose size wraps at 32 bits" },
	{ AT_ROWS_SIZE + 1, 1, SFRAME_TRUNCATED, "rows that run past the end" },
	{ AT_INDEX + 3, 0xff, SFRAME_TRUNCATED, "an index past the end" },
	{ AT_ROWS + 3, 0xff, SFRAME_TRUNCATED, "rows past the end" },
};

static void build(u8 version, u8 flags, u8 abi, u32 count, const struct function_spec *functions)
{
	memory.size = build_table(bytes, &(struct table_spec){
		version, flags, abi, .auxiliary_size = flags & TABLE_PC_RELATIVE ? 5 : 0,
		count, functions });
}

static void build_ordinary(u8 version, u8 flags)
{
	build(version, TABLE_SORTED | flags, ABI_AMD64, ARRAY_SIZE(ordinary), ordinary);
}

static enum sframe_status open_table(void)
{
	return sframe_open(&table, &memory, BASE, memory.size);
}

static bool has_rule(s64 pc, const char *want)
{
	const char *got = describe_lookup(&table, BASE + pc);

	if (strcmp(got, want))
		printf("got %s, want %s\n", got, want);
	return !strcmp(got, want);
}

static void test_ordinary(u8 version, u8 flags)
{
	build_ordinary(version, flags);
	require(open_table() == SFRAME_OK);
	for (size_t i = 0; i < ARRAY_SIZE(ordinary_rules); i++)
		check(has_rule(ordinary_rules[i].pc, ordinary_rules[i].rule), "version %d%s: %s",
		      version, flags ? ", PC-relative" : "", ordinary_rules[i].what);
}

static void test_single_rules(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(single_rules); i++) {
		struct function_spec function = single_rules[i].function;

		function.size = 16;
		build(single_rules[i].version, 0, single_rules[i].abi, 1, &function);
		check(open_table() == SFRAME_OK && has_rule(function.start, single_rules[i].rule),
		      "%s", single_rules[i].what);
	}
}

static void test_bounds(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(bad_headers); i++) {
		build_ordinary(3, 0);
		bytes[bad_headers[i].offset] = bad_headers[i].value;
		check_equal(open_table(), bad_headers[i].status, "header: %s", bad_headers[i].what);
	}

	build(3, TABLE_SORTED, ABI_AMD64, 0, NULL);
	check(open_table() == SFRAME_OK && has_rule(0, "NO_ENTRY"), "a table of no functions");

	build_ordinary(3, 0);
	check_equal(sframe_open(&table, &memory, BASE, HEADER_SIZE - 1), SFRAME_TRUNCATED,
		    "no room for a header");
	check_equal(sframe_open(&table, &memory, BASE, memory.size - 1), SFRAME_TRUNCATED,
		    "one byte too little room");
	check_equal(sframe_open(&table, &memory, BASE - 1, 100), SFRAME_TABLE_FAULT,
		    "an unreadable header");
	check_equal(sframe_open(&table, &memory, BASE, memory.size + 100), SFRAME_OK,
		    "more room than the table needs");

	memory.size = HEADER_SIZE + ARRAY_SIZE(ordinary) * 16;
	check(has_rule(-0x3000, "TABLE_FAULT"), "rows that have become unreadable");
	memory.size = HEADER_SIZE;
	check(has_rule(-0x3000, "TABLE_FAULT"), "an index that has become unreadable");

	build_ordinary(3, 0);
	bytes[AT_ROWS_SIZE] = 7;
	check(open_table() == SFRAME_OK && has_rule(-0x3000, "BAD_ENTRY"),
	      "a row that runs out of the rows");

	build_ordinary(2, 0);
	bytes[HEADER_SIZE + 14] = 1;
	check(open_table() == SFRAME_OK && has_rule(-0x3000, "BAD_ENTRY"),
	      "more rows than a look-up will search");
}

/* The sanitizers watch this too. */
static void test_corruption(u8 version)
{
	unsigned long lookups = 0, strays = 0;

	srand(version);
	for (int round = 0; round < 100000; round++) {
		struct sframe_rule rule;

		build_ordinary(version, TABLE_PC_RELATIVE);
		for (int i = 0; i < 3; i++)
			bytes[rand() % memory.size] = rand();
		if (open_table() != SFRAME_OK)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(ordinary_rules); i++, lookups++)
			strays += sframe_lookup(&table, BASE + ordinary_rules[i].pc, &rule) ==
				  SFRAME_TABLE_FAULT;
	}
	check(lookups > 500000 && !strays, "version %d: corrupt tables are read only within bounds",
	      version);
}

int main(void)
{
	for (u8 version = 2; version <= 3; version++) {
		test_ordinary(version, 0);
		test_ordinary(version, TABLE_PC_RELATIVE);
		test_corruption(version);
	}
	test_single_rules();
	test_bounds();
	return checks_done();
}
