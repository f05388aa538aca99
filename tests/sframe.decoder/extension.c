// SPDX-License-Identifier: GPL-3.0-or-later
/* The store's extension of the format, laid out by hand as doc/formats.md describes it. */
#include "check.h"
#include "step.h"
#include "table.h"

#define BASE 0x100000
#define SP 0x7000
#define AT_REG(reg) ((reg) << 3 | 3)
#define FROM_REG(reg) ((reg) << 3 | 1)
#define EXTENDED(...) .type = 31, .nr_rows = 1, .rows = { { 0, 0, 1, 4, { __VA_ARGS__ } } }

enum { BX = 3, RSP = 7, R9 = 9, R12 = 12 };
enum { ADDS = 0x1000, INDEXES = 0x2000, SAVES = 0x3000, LOADS_NOTHING = 0x30000 };

static const struct function_spec functions[] = {
	{ ADDS, 16, EXTENDED(8, 0, AT_REG(RSP), 16) },
	{ INDEXES, 16, EXTENDED(8, 8 << 8 | R9, AT_REG(RSP), 0) },
	{ SAVES, 0x20000, .nr_rows = 1, .rows = { { 0, ROW_SP, 0, 1, { 8 } } } },
	{ LOADS_NOTHING, 16, EXTENDED(8, 0, FROM_REG(RSP), 16) },
};

static const u8 lists[] = {
	36, 0, 0, 0, 36, 0, 0, 0, 16, 0, 0, 0, 41, 0, 0, 0,
	1, 0, BX, 0xfe, 0xff,
	4, 0, R12, 0, 0x80,
	0xff, 0xff, 0xfe, 0, 0,
	1, 0, BX, 0, 0,
	0, 0, 0xff, 0, 0,
};

static u8 bytes[1024];
static struct sframe_memory memory = { bytes, BASE, 0 };
static struct sframe_table table;

/* The lists take the place of a long auxiliary header. */
static void build(const char *signature, u8 signature_size)
{
	memory.size = build_table(bytes, &(struct table_spec){
		3, TABLE_SORTED, ABI_AMD64, signature_size + sizeof(lists), ARRAY_SIZE(functions), functions });
	bytes[AT_AUXILIARY_SIZE] = signature_size;
	bytes[AT_INDEX] += sizeof(lists);
	bytes[AT_ROWS] += sizeof(lists);
	memcpy(mempcpy(bytes + HEADER_SIZE, signature, signature_size), lists, sizeof(lists));
	require(sframe_open(&table, &memory, BASE, memory.size) == SFRAME_OK);
}

static enum sframe_status look_up(u64 pc)
{
	return sframe_lookup(&table, BASE + pc, &(struct sframe_rule){ 0 });
}

/* Return the caller's stack pointer, less SP, or what went wrong as a negative number. */
static long step_from(u64 pc, u32 nr_regs, u64 r9)
{
	const u64 words[32] = { [2] = SP + 120, [3] = SP + 200 }, regs[16] = { [R9] = r9 };
	struct sframe_frame frame = { BASE + pc, SP, 0, regs, nr_regs, nr_regs };
	enum sframe_status status;
	struct sframe_rule rule;

	status = sframe_lookup(&table, frame.pc, &rule) ?:
		 sframe_step(table.abi, &(struct sframe_memory){ words, SP, sizeof(words) }, &rule, &frame);
	return status == SFRAME_OK ? (long)(frame.sp - SP) : -(long)status;
}

static bool saves_are(u64 pc, s16 bx, s16 r12)
{
	const struct sframe_saves wanted = { .at[BX] = bx, .at[R12] = r12 };
	struct sframe_saves saves;

	return sframe_lookup_saves(&table, BASE + pc, &saves) && !memcmp(&saves, &wanted, sizeof(saves));
}

static void test_rules(void)
{
	check_equal(step_from(ADDS, 0, 0), 128, "a CFA that is loaded, and then added to");
	check_equal(step_from(INDEXES, 16, 3), 208, "one that is loaded through an index");
	check_equal(step_from(INDEXES, 0, 3), -SFRAME_REGISTER_LOST, "which a caller's frame does not have");
	check_equal(step_from(INDEXES, 16, 1UL << 40), -SFRAME_BAD_FRAME, "an index that leads out of any frame");
	check_equal(look_up(LOADS_NOTHING), SFRAME_BAD_ENTRY, "an addend without a load");
}

static void test_saves(void)
{
	check(saves_are(ADDS, 0, 0), "an empty list");
	check(saves_are(SAVES, 0, 0), "before the first change");
	check(saves_are(SAVES + 1, -2, 0), "a saved register");
	check(saves_are(SAVES + 0x10004, -2, SFRAME_SAVE_LOST), "a lost one");
	check(saves_are(SAVES + 0x10005, 0, SFRAME_SAVE_LOST), "a change more than 64 KB after the last");
	check(!saves_are(LOADS_NOTHING, 0, 0), "a list that lies beyond the lists");
	check(!saves_are(ADDS - 1, 0, 0), "no entry");
}

static void test_without_mark(const char *what)
{
	check(look_up(ADDS) == SFRAME_BAD_ENTRY && !saves_are(ADDS, 0, 0) && look_up(SAVES) == SFRAME_OK,
	      "%s: only the ordinary rules are read", what);
}

int main(void)
{
	build("dlsf", 4);
	test_rules();
	test_saves();

	build("", 0);
	test_without_mark("no auxiliary header");
	build("else", 4);
	test_without_mark("another's auxiliary header");
	build("dlsf2", 5);
	test_without_mark("a longer one");
	return checks_done();
}
