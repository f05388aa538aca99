// SPDX-License-Identifier: GPL-3.0-or-later
/* Instructions and rules are the same in both byte orders. */
#include <elf.h>

#include "arch/instruction.h"
#include "arch/pattern.h"

#define ABI sframe_abi(SFRAME_ABI_AARCH64_LE)

/* A nop, or zeros. */
static u64 filler_size(const struct code *code)
{
	return SEARCH(code, 0, 0, 0x1f, 0x20, 0x03, 0xd5) ?: SEARCH(code, 0, 0, 0, 0, 0, 0);
}

/* Only a "stp xA, xB, [sp, #-16]!" and its "ldp" touch the stack, and a "br" ends each stub. */
static void scan_stubs(const struct code *code, struct function *function)
{
	const struct sframe_rule entry = entry_rule(ABI);
	struct sframe_rule rule = entry;

	for (u64 at = 0; at + 4 <= code->size; at += 4) {
		u32 instruction = sframe_load(ABI, code->bytes + at, 4);

		add_span(function, code->addr + at, code->addr + at + 4, SPAN_RULE, &rule);
		if (instruction == 0xd503233f || instruction == 0xd50323bf) {	/* paciasp, autiasp */
			rule.ra_signed = instruction == 0xd503233f;
		} else if (instruction == 0xa9bf7bfd) {				/* stp x29, x30 */
			rule.cfa.offset = 16;
			rule.ra = sframe_saved_at(-8);
			rule.fp = sframe_saved_at(-16);
		} else if (instruction == 0xa8c17bfd) {				/* ldp x29, x30 */
			rule = (struct sframe_rule){ .cfa = entry.cfa, .ra_signed = rule.ra_signed };
		} else if ((instruction & 0xffff83e0) == 0xa9bf03e0) {
			rule.cfa.offset = 16;
		} else if ((instruction & 0xfffffc1f) == 0xd61f0000) {
			rule = entry;
		}
	}
}

/* GCC's functions have CFI here, but glibc's call_weak_fn, which comes just before them, has not. */
static void scan_crtstuff(const struct code *code, struct function *function)
{
	/* Load an address; cbz over a branch; ret. */
	u64 end = SEARCH(code, 0, 0, ANY4, ANY4, 0x40, 0x00, 0x00, 0xb4, ANY4, 0xc0, 0x03, 0x5f, 0xd6);
	struct sframe_rule leaf = entry_rule(ABI);

	add_span(function, code->addr, code->addr + end, SPAN_RULE, &leaf);
}

const struct arch arch_aarch64 = {
	.largest_page = 65536,
	.relative_relocation = R_AARCH64_RELATIVE,
	.callee_saved = 0x3ffU << 19,			/* x19 to x28 */
	.instruction_set = &instructions_aarch64,
	.filler_size = filler_size,
	.sigreturns = { INSTRUCTIONS("\x68\x11\x80\xd2\x01\0\0\xd4") },	/* mov x8, #139; svc #0 */
	.scan_plt = scan_stubs,
	.scan_init = scan_stubs,
	.scan_crtstuff = scan_crtstuff,
	.crtstuff_alignment = 4,
	.nr_crtstuff_with_cfi = 4,
};
