// SPDX-License-Identifier: GPL-3.0-or-later
/* The step, on a stack whose every word says where it is. */
#include <endian.h>

#include "check.h"
#include "decode.h"

#define SP 0x7000
#define FP (SP + 64)
#define WORD(offset) (0xa00000UL + (offset))
#define REG(nr) (0xb00000UL + (nr))

#define SAME { SFRAME_UNCHANGED, 0, 0, false }
#define FROM(reg, offset) { SFRAME_FROM_REG, reg, offset, false }
#define AT(reg, offset) { SFRAME_FROM_REG, reg, offset, true }
#define SAVED(offset) { SFRAME_FROM_CFA, 0, offset, true }

#define AMD64 SFRAME_ABI_AMD64
#define AARCH64 SFRAME_ABI_AARCH64_LE

/* The word at this offset points into the stack, as does register 10. */
#define POINTER_OFFSET 56

static const struct step_case {
	const char *what;
	unsigned int abi;
	bool topmost;
	struct sframe_location cfa, ra, fp;
	enum sframe_status status;
	u64 pc, sp, caller_fp;
} cases[] = {
	{ "a function's entry", AMD64, true, FROM(7, 8), SAVED(-8), SAME,
	  SFRAME_OK, WORD(0), SP + 8, FP },
	{ "a saved frame pointer", AMD64, false, FROM(7, 32), SAVED(-8), SAVED(-24),
	  SFRAME_OK, WORD(24), SP + 32, WORD(8) },
	{ "a CFA from the frame pointer", AMD64, false, FROM(6, 16), SAVED(-8), SAVED(-16),
	  SFRAME_OK, WORD(72), FP + 16, WORD(64) },
	{ "a realigned stack", AMD64, false, AT(6, -8), SAVED(-8), AT(6, 0),
	  SFRAME_OK, WORD(120), SP + 128, WORD(64) },
	{ "its epilogue, before the frame pointer is restored", AMD64, true, FROM(10, 0), SAVED(-8), AT(6, 0),
	  SFRAME_OK, WORD(120), SP + 128, WORD(64) },
	{ "and after, which GCC does not say", AMD64, true, FROM(7, 8), SAVED(-8), AT(6, 0),
	  SFRAME_OK, WORD(0), SP + 8, FP },
	{ "a CFA from another register", AMD64, true, FROM(10, 0), SAVED(-8), SAME,
	  SFRAME_OK, WORD(120), SP + 128, FP },
	{ "vfork", AMD64, true, FROM(7, 0), FROM(5, 0), SAME, SFRAME_OK, REG(5), SP, FP },
	{ "a link register", AARCH64, true, FROM(31, 0), SAME, SAME, SFRAME_OK, REG(30), SP, FP },
	{ "s390x", SFRAME_ABI_S390X, false, FROM(15, 320), SAVED(-48), SAME,
	  SFRAME_OK, WORD(272), SP + 160, FP },

#define FAILS(status) SFRAME_##status, 0, 0, 0
	{ "another register in a caller", AMD64, false, FROM(10, 0), SAVED(-8), SAME,
	  FAILS(REGISTER_LOST) },
	{ "a link register in a caller", AARCH64, false, FROM(31, 16), SAME, SAME,
	  FAILS(REGISTER_LOST) },
	{ "a register that does not exist", AMD64, true, FROM(32, 0), SAVED(-8), SAME,
	  FAILS(REGISTER_LOST) },
	{ "no return address", AMD64, true, FROM(7, 8), SAME, SAME, FAILS(REGISTER_LOST) },
	{ "a caller that takes no room", AMD64, false, FROM(7, 0), SAVED(8), SAME,
	  FAILS(BAD_FRAME) },
	{ "a stack that goes down", AMD64, true, FROM(7, -8), SAVED(16), SAME, FAILS(BAD_FRAME) },
	{ "a misaligned CFA", AMD64, true, FROM(7, 12), SAVED(-8), SAME, FAILS(BAD_FRAME) },
	{ "an unreadable CFA", AMD64, true, AT(7, -8), SAVED(-8), SAME, FAILS(STACK_FAULT) },
	{ "an unreadable return address", AMD64, true, FROM(7, 4096), SAVED(-8), SAME,
	  FAILS(STACK_FAULT) },
	{ "an unreadable frame pointer", AMD64, true, FROM(7, 8), SAVED(-8), SAVED(-16),
	  FAILS(STACK_FAULT) },
};

static void run_case(const struct step_case *test)
{
	const struct sframe_abi *abi = sframe_abi(test->abi);
	const struct sframe_rule rule = { test->cfa, test->ra, test->fp, false, false };
	u64 words[64], regs[32];
	struct sframe_memory stack = { words, SP, sizeof(words) };
	struct sframe_frame frame = {
		0x1234, SP, FP, regs, test->topmost ? ARRAY_SIZE(regs) : 0, test->topmost,
	};
	enum sframe_status status;
	u32 regs_kept = 0;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		u64 word = 8 * i == POINTER_OFFSET ? SP + 128 : WORD(8 * i);

		words[i] = abi->big_endian ? htobe64(word) : htole64(word);
	}
	for (size_t i = 0; i < ARRAY_SIZE(regs); i++)
		regs[i] = i == 10 ? SP + 128 : REG(i);

	/* An arm64 leaf without a frame leaves its caller all registers below the link register. */
	if (test->abi == AARCH64 && test->sp == SP)
		regs_kept = 30;

	status = sframe_step(abi, &stack, &rule, &frame);
	if (test->status != SFRAME_OK)
		check(status == test->status && frame.pc == 0x1234 && frame.sp == SP,
		      "%s stops the walk", test->what);
	else
		check(status == SFRAME_OK && frame.pc == test->pc && frame.sp == test->sp &&
		      frame.fp == test->caller_fp && frame.nr_regs == regs_kept &&
		      sframe_lookup_pc(&frame) == test->pc - 1, "%s", test->what);
}

static void test_signal_rule(void)
{
	const struct sframe_rule rule = { FROM(7, 8), FROM(6, 0), SAME, false, true };
	struct sframe_frame frame = { .sp = SP, .fp = 0x4000 };

	check(sframe_step(sframe_abi(AMD64), NULL, &rule, &frame) == SFRAME_OK &&
	      sframe_lookup_pc(&frame) == 0x4000, "an interrupted caller is looked up where it is");
}

int main(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		run_case(&cases[i]);
	test_signal_rule();
	return checks_done();
}
