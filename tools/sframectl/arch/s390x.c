// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>

#include "arch/pattern.h"

#define ABI sframe_abi(SFRAME_ABI_S390X)

/* Where GCC's second start-up function begins, and where the last has ended. */
#define REGISTER_TM_CLONES 0x20
#define LONGEST_CRTSTUFF 0x180

/* A branch that is never taken, or zeros. */
static u64 filler_size(const struct code *code)
{
	const u8 *bytes = code->bytes;

	return code->size >= 2 && (bytes[0] == 7 ? bytes[1] < 0x10 : !bytes[0] && !bytes[1]) ? 2 : 0;
}

static void scan_plt(const struct code *code, struct function *function)
{
	struct sframe_rule entry = entry_rule(ABI);

	add_span(function, code->addr, code->addr + code->size, SPAN_RULE, &entry);
}

/* Start-up code saves registers, takes 160 bytes of stack and undoes both, in a straight line. */
static void scan_start_up(const struct code *code, struct function *function)
{
	const struct sframe_rule entry = entry_rule(ABI);
	struct sframe_rule rule = entry;

	for (u64 at = 0, length; at < code->size; at += length) {
		const u8 *next = code->bytes + at;
		bool to_r15;

		length = *next < 0x40 ? 2 : *next < 0xc0 ? 4 : 6;
		if (length > code->size - at)
			break;
		add_span(function, code->addr + at, code->addr + at + length, SPAN_RULE, &rule);

		to_r15 = next[0] == 0xeb && (next[1] & 0x0f) == 15;
		if (to_r15 && next[5] == 0x24) {		/* stmg, to the usual slots */
			rule.ra = sframe_saved_at(-48);
			rule.fp = sframe_saved_at(next[1] >> 4 <= 11 ? -72 : 0);
		} else if (to_r15 && next[5] == 0x04) {		/* lmg */
			rule = entry;
		} else if ((length == 4 && !memcmp(next, "\xa7\xfb\xff\x60", 4)) ||		/* aghi %r15, -160 */
			   (length == 6 && !memcmp(next, "\xe3\xf0\xff\x60\xff\x71", 6))) {	/* lay, likewise */
			rule.cfa.offset += 160;
		}
	}
}

/* larl, larl, cgr, ber begin it; and frame_dummy, a jg back, ends it. */
static void scan_crtstuff(const struct code *code, struct function *function)
{
	struct code found = { code->bytes, code->addr, 0 };

	if (!SEARCH(code, 0, 0, 0xc0, 0x10, ANY4, 0xc0, 0x20, ANY4, 0xb9, 0x20, 0x00, 0x12, 0x07, 0x8e))
		return;
	for (u64 at = REGISTER_TM_CLONES; !found.size && at < LONGEST_CRTSTUFF; at += 2)
		found.size = SEARCH(code, at, at, 0xc0, 0xf4, 0xff, 0xff, 0xff, (u8)((REGISTER_TM_CLONES - at) / 2));
	scan_start_up(&found, function);
}

const struct arch arch_s390x = {
	.largest_page = 4096,
	.relative_relocation = R_390_RELATIVE,
	.callee_saved = 0x1fU << 6 | 3U << 12,		/* %r6 to %r10, %r12 and %r13 */
	.ffi_needs_saves = true,
	.filler_size = filler_size,
	.sigreturns = { INSTRUCTIONS("\x0a\x77"), INSTRUCTIONS("\x0a\xad") },	/* svc 119; svc 173 */
	.scan_plt = scan_plt,
	.scan_init = scan_start_up,
	.scan_crtstuff = scan_crtstuff,
	.crtstuff_alignment = 8,
};
