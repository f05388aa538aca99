// SPDX-License-Identifier: GPL-3.0-or-later
/* What only a paged table can say, laid out by hand as doc/formats.md describes it. */
#include "check.h"
#include "decode.h"
#include "table.h"

#define BASE 0x100000
#define SP 0x7000
#define AT_REG(reg) ((reg) << 3 | 3)
#define FROM_REG(reg) ((reg) << 3 | 1)
#define U16(value) (u8)(value), (u8)((u16)(value) >> 8)
#define U32(value) U16(value), U16((value) >> 16)
#define CHANGE(pc, rule) U16((pc) % 1024 << 14 | (rule)), (pc) % 1024 >> 2

/* A rule of type 31, with four words of two bytes, and no saved registers. */
#define EXTENDED(addend, index, base, offset) 31, 4 << 1 | 1 << 5, U16(addend), U16(index), U16(base), U16(offset), 0

/* The start of one of type 0, with one word. */
#define PLAIN(nr_saves) 0, ROW_SP | 1 << 1, 8, nr_saves

enum { BX = 3, RSP = 7, R9 = 9, R12 = 12 };

/* The code has three pages, of which the second has no change. */
enum { ADDS = 0x1000, INDEXES = 0x1010, LOADS_NOTHING = 0x1020, SAVES = 0x1030, CUT_SHORT = 0x1810, END = 0x1820 };

static const u8 paged[] = {
	U16(0xdee2), 131, TABLE_SORTED, ABI_AMD64, 0, (u8)-8, 16, U32(3), U32(7), U32(85), U32(0), U32(37),
	'd', 'l', 's', 'f', U32(3), U32(ADDS), U32(0),

	U32(0), U32(5), U32(5), U32(7),
	CHANGE(ADDS, 1), CHANGE(INDEXES, 2), CHANGE(LOADS_NOTHING, 3), CHANGE(SAVES, 4), CHANGE(SAVES + 4, 5),
	CHANGE(CUT_SHORT, 6), CHANGE(END, 0),

	U32(28), U32(28), U32(39), U32(50), U32(61), U32(68), U32(78),
	EXTENDED(8, 0, AT_REG(RSP), 16),
	EXTENDED(8, 8 << 8 | R9, AT_REG(RSP), 0),
	EXTENDED(8, 0, FROM_REG(RSP), 16),
	PLAIN(1), BX, U16(-2),
	PLAIN(2), BX, U16(-2), R12, U16(0x8000),
	PLAIN(2), BX, U16(-2),
};

/* A rule of type 30, with an anchor that is two loads from REG, and a CFA that is 8 bytes beyond that. */
#define ANCHORED(reg, nr_loads, first) \
	30, 6 << 1 | 1 << 5, U16(reg), U16(nr_loads), U16(first), U16(8), U16(FROM_REG(255)), U16(8), 0

enum { FROM_STACK = 0x1000, FROM_THREAD = 0x1010, FROM_NULL = 0x1020, TOO_FAR = 0x1030 };

static const u8 anchored[] = {
	U16(0xdee2), 131, TABLE_SORTED, ABI_AMD64, 0, (u8)-8, 16, U32(1), U32(4), U32(80), U32(0), U32(20),
	'd', 'l', 's', 'f', U32(3), U32(FROM_STACK), U32(0),

	U32(0), U32(4), CHANGE(FROM_STACK, 1), CHANGE(FROM_THREAD, 2), CHANGE(FROM_NULL, 3), CHANGE(TOO_FAR, 4),

	U32(20), U32(20), U32(35), U32(50), U32(65),
	ANCHORED(RSP, 2, 16), ANCHORED(254, 2, -8), ANCHORED(RSP, 2, 0), ANCHORED(RSP, 4, 16),
};

static struct sframe_memory memory;
static struct sframe_table table;

static enum sframe_status open_table(const u8 *bytes, size_t size)
{
	memory = (struct sframe_memory){ bytes, BASE, size };
	return sframe_open(&table, &memory, BASE, size);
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

/* The frame is in the upper half of the memory, and its caller so many BYTES below it. */
static long switch_from(u64 pc, u64 thread, u64 bytes)
{
	enum { MIDDLE = 64 };
	const u64 sp = SP + 8 * MIDDLE, words[2 * MIDDLE] = { [MIDDLE + 2] = sp + 32, [MIDDLE + 5] = sp - bytes - 8 };
	struct sframe_frame frame = { BASE + pc, sp };
	enum sframe_status status;
	struct sframe_rule rule;

	status = sframe_lookup(&table, frame.pc, &rule) ?:
		 sframe_step(table.abi, &(struct sframe_memory){ words, SP, sizeof(words), .thread = thread ? sp + thread : 0 },
			     &rule, &frame);
	return status == SFRAME_OK ? (long)(sp - frame.sp) : -(long)status;
}

static void test_anchors(void)
{
	require(open_table(anchored, sizeof(anchored)) == SFRAME_OK);
	check_equal(switch_from(FROM_STACK, 0, 400), 400, "an anchor leads to a lower stack");
	check_equal(switch_from(FROM_STACK, 0, 64), -SFRAME_BAD_FRAME, "but not to a dead frame");
	check_equal(switch_from(FROM_THREAD, 24, 400), 400, "one from the thread pointer");
	check_equal(switch_from(FROM_THREAD, 0, 400), -SFRAME_REGISTER_LOST, "which may not be known");
	check_equal(switch_from(FROM_THREAD, 4096, 400), -SFRAME_STACK_FAULT, "one that cannot be read");
	check_equal(switch_from(FROM_NULL, 0, 400), -SFRAME_OUTERMOST, "one that is null");
	check_equal(look_up(TOO_FAR), SFRAME_BAD_ENTRY, "one with too many loads");
}

static void test_saves(void)
{
	check(saves_are(ADDS, 0, 0), "an empty list");
	check(saves_are(SAVES + 3, -2, 0), "a saved register");
	check(saves_are(SAVES + 4, -2, SFRAME_SAVE_LOST), "a lost one");
	check(saves_are(SAVES + 1024, -2, SFRAME_SAVE_LOST), "in a page without a change");
	check(look_up(CUT_SHORT) == SFRAME_OK && !saves_are(CUT_SHORT, -2, 0), "a list that runs beyond the table");
	check(!saves_are(ADDS - 1, 0, 0) && !saves_are(END, 0, 0), "no entry");
}

static void test_other_signature(void)
{
	u8 bytes[sizeof(paged)];

	memcpy(bytes, paged, sizeof(paged));
	bytes[HEADER_SIZE]++;
	check_equal(open_table(bytes, sizeof(bytes)), SFRAME_BAD_VERSION, "a paged table with another signature");
}

static void test_version_3(u8 auxiliary_size)
{
	static const struct function_spec functions[] = {
		{ ADDS, 16, .type = 31, .nr_rows = 1, .rows = { { 0, 0, 1, 4, { 8, 0, AT_REG(RSP), 16 } } } },
		{ SAVES, 16, .nr_rows = 1, .rows = { { 0, ROW_SP, 0, 1, { 8 } } } },
	};
	u8 bytes[256];
	size_t size = build_table(bytes, &(struct table_spec){
		3, TABLE_SORTED, ABI_AMD64, auxiliary_size, ARRAY_SIZE(functions), functions });

	require(open_table(bytes, size) == SFRAME_OK);
	check(look_up(ADDS) == SFRAME_BAD_ENTRY && look_up(SAVES) == SFRAME_OK && !saves_are(SAVES, 0, 0),
	      "version 3 with an auxiliary header of %d bytes: only the ordinary rules are read", auxiliary_size);
}

int main(void)
{
	require(open_table(paged, sizeof(paged)) == SFRAME_OK);
	test_rules();
	test_saves();
	test_anchors();
	test_other_signature();
	test_version_3(0);
	test_version_3(4);
	return checks_done();
}
