// SPDX-License-Identifier: GPL-3.0-or-later
#include <dwarf.h>
#include <elf.h>
#include <sys/param.h>

#include "arch/instruction.h"
#include "arch/pattern.h"

#define LONGEST_INSTRUCTION 15

/* Where GCC's start-up functions begin; the first is deregister_tm_clones. */
#define REGISTER_TM_CLONES 0x30
#define DO_GLOBAL_DTORS_AUX 0x70
#define LONGEST_CRTSTUFF 0xc0

/* After an instruction with this effect, whatever follows is entered afresh. */
#define LEAVES INT8_MIN

static const struct stub_instruction {
	const char *opcode;
	u8 opcode_size, size;
	s8 pushed;
} stub_instructions[] = {
#define INSTRUCTION(opcode, size, pushed) { opcode, sizeof(opcode) - 1, size, pushed }
	INSTRUCTION("\xff\x25", 6, LEAVES),		/* jmp *slot(%rip) */
	INSTRUCTION("\xf2\xff\x25", 7, LEAVES),		/* bnd jmp *slot(%rip) */
	INSTRUCTION("\xe9", 5, LEAVES),			/* jmp */
	INSTRUCTION("\xf2\xe9", 6, LEAVES),		/* bnd jmp */
	INSTRUCTION("\xc3", 1, LEAVES),			/* ret */
	INSTRUCTION("\x68", 5, 8),			/* push $index */
	INSTRUCTION("\xff\x35", 6, 8),			/* push slot(%rip) */
	INSTRUCTION("\x41\x53", 2, 8),			/* push %r11 */
	INSTRUCTION("\x48\x83\xec\x08", 4, 8),		/* sub $8, %rsp */
	INSTRUCTION("\x48\x83\xc4\x08", 4, -8),		/* add $8, %rsp */
	INSTRUCTION("\xf3\x0f\x1e\xfa", 4, 0),		/* endbr64 */
	INSTRUCTION("\x41\xbb", 6, 0),			/* mov $index, %r11d */
	INSTRUCTION("\x48\x8b\x05", 7, 0),		/* mov slot(%rip), %rax */
	INSTRUCTION("\x48\xc7\xc0", 7, 0),		/* mov $0, %rax */
	INSTRUCTION("\x48\x85\xc0", 3, 0),		/* test %rax, %rax */
	INSTRUCTION("\x74\x02", 2, 0),			/* je over the call */
	INSTRUCTION("\xff\xd0", 2, 0),			/* call *%rax */
	INSTRUCTION("\xcc", 1, 0),			/* The rest are padding. */
	INSTRUCTION("\x90", 1, 0),
	INSTRUCTION("\x66\x90", 2, 0),
	INSTRUCTION("\x0f\x1f\x00", 3, 0),
	INSTRUCTION("\x0f\x1f\x40", 4, 0),
	INSTRUCTION("\x0f\x1f\x44", 5, 0),
	INSTRUCTION("\x66\x0f\x1f\x44", 6, 0),
};

static u8 byte_at(const struct code *code, u64 at)
{
	return at < MIN(code->size, LONGEST_INSTRUCTION) ? code->bytes[at] : 0;
}

static u64 filler_size(const struct code *code)
{
	u8 operand;
	u64 at = 0;

	if (!byte_at(code, 0) || byte_at(code, 0) == 0xcc)
		return 1;
	while (byte_at(code, at) == 0x66 || byte_at(code, at) == 0x2e)
		at++;
	if (byte_at(code, at) == 0x90)
		return at + 1;
	if (byte_at(code, at) != 0x0f || byte_at(code, at + 1) != 0x1f)
		return 0;

	/* The long nop, whose operand can have an index and a displacement. */
	operand = byte_at(code, at + 2);
	return at + 3 + ((operand & 7) == 4) + (operand >> 6 == 1 ? 1 : operand >> 6 == 2 ? 4 : 0);
}

static const struct stub_instruction *decode(const struct code *code, u64 at)
{
	for (size_t i = 0; i < ARRAY_SIZE(stub_instructions); i++) {
		const struct stub_instruction *known = &stub_instructions[i];

		if (known->size <= code->size - at && !memcmp(code->bytes + at, known->opcode, known->opcode_size))
			return known;
	}
	return NULL;
}

static void scan_stubs(const struct code *code, struct function *function)
{
	struct sframe_rule rule = entry_rule(sframe_abi(SFRAME_ABI_AMD64));
	const struct stub_instruction *instruction;

	/* A lazy PLT begins with code that its entries reach with an index pushed. */
	if (SEARCH(code, 0, 0, 0xff, 0x35))
		rule.cfa.offset += 8;

	for (u64 at = 0; (instruction = decode(code, at)); at += instruction->size) {
		if (rule.cfa.offset < 8 || rule.cfa.offset > 32)
			break;
		add_span(function, code->addr + at, code->addr + at + instruction->size, SPAN_RULE, &rule);
		if (instruction->pushed == LEAVES)
			rule.cfa.offset = 8;
		else
			rule.cfa.offset += instruction->pushed;
	}
}

/* frame_dummy, the last, is one jump back to register_tm_clones. */
static u64 find_end_of_crtstuff(const struct code *code, u64 from)
{
	for (u64 at = from; at < LONGEST_CRTSTUFF; at++) {
		u64 end = SEARCH(code, at, at, 0xeb, (u8)(REGISTER_TM_CLONES - at - 2)) ?:
			  SEARCH(code, at, at, 0xe9, (u8)(REGISTER_TM_CLONES - at - 5), 0xff, 0xff, 0xff);

		if (end)
			return end;
	}
	return 0;
}

/* Only __do_global_dtors_aux touches the stack. */
static void scan_crtstuff(const struct code *code, struct function *function)
{
	struct sframe_rule leaf = entry_rule(sframe_abi(SFRAME_ABI_AMD64)), framed = leaf;
	u64 addr = code->addr, pushed, popped, end;

	/* Compare two addresses, in position-independent code or not; je. */
	if (!SEARCH(code, 0, 0, 0x48, 0x8d, 0x3d, ANY4, 0x48, 0x8d, 0x05, ANY4, 0x48, 0x39, 0xf8, 0x74) &&
	    !SEARCH(code, 0, 0, 0xb8, ANY4, 0x48, 0x3d, ANY4, 0x74))
		return;

	/* cmpb $0, completed; jne; push %rbp ... movb $1, completed; pop %rbp; ret. */
	pushed = SEARCH(code, DO_GLOBAL_DTORS_AUX, DO_GLOBAL_DTORS_AUX + 4,
			0x80, 0x3d, ANY4, 0x00, 0x75, ANY, 0x55);
	popped = pushed ? SEARCH(code, pushed, LONGEST_CRTSTUFF, 0xc6, 0x05, ANY4, 0x01, 0x5d) : 0;
	end = popped ? find_end_of_crtstuff(code, popped) : 0;
	if (!end)
		return;

	framed.cfa.offset = 16;
	framed.fp = sframe_saved_at(-16);
	add_span(function, addr, addr + pushed, SPAN_RULE, &leaf);
	add_span(function, addr + pushed, addr + popped, SPAN_RULE, &framed);
	add_span(function, addr + popped, addr + end, SPAN_RULE, &leaf);
}

/* rsp + 8 + ((rip & 15) >= N) * 8. */
static bool is_plt_expression(const u8 *expression, size_t size, u8 *pushed_from)
{
	static const u8 before[] = { DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const u8 after[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };

	if (size != sizeof(before) + 1 + sizeof(after) || memcmp(expression, before, sizeof(before)) ||
	    memcmp(expression + size - sizeof(after), after, sizeof(after)))
		return false;
	*pushed_from = expression[sizeof(before)] - DW_OP_lit0;
	return *pushed_from < PLT_ENTRY_SIZE;
}

const struct arch arch_x86_64 = {
	.largest_page = 4096,
	.relative_relocation = R_X86_64_RELATIVE,
	.callee_saved = 1U << 3 | 0xfU << 12,		/* %rbx, and %r12 to %r15 */
#ifdef HAVE_ZYDIS
	.instruction_set = &instructions_x86_64,
#endif
	.filler_size = filler_size,
	.sigreturns = { INSTRUCTIONS("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") },	/* mov $15, %rax; syscall */
	.scan_plt = scan_stubs,
	.scan_init = scan_stubs,
	.scan_crtstuff = scan_crtstuff,
	.crtstuff_alignment = 16,
	.is_plt_expression = is_plt_expression,
};
