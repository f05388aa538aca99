// SPDX-License-Identifier: GPL-3.0-or-later
#include "stubs.h"

/* After an instruction with this effect, whatever follows is entered afresh. */
#define LEAVES INT8_MIN

static const struct x86_instruction {
	const char *opcode;
	u8 opcode_size, size;
	s8 pushed;
} x86_instructions[] = {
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

static bool is_plt(const char *name)
{
	return !strcmp(name, ".plt") || !strcmp(name, ".plt.got") || !strcmp(name, ".plt.sec") ||
	       !strcmp(name, ".iplt");
}

bool is_stub_section(const struct object *object, const GElf_Shdr *section)
{
	const char *name = section_name(object, section);

	if (section->sh_size > UINT32_MAX || !is_code(object, section->sh_addr, section->sh_size))
		return false;
	return is_plt(name) || !strcmp(name, ".init") || !strcmp(name, ".fini");
}

static const struct x86_instruction *decode_x86(const u8 *code, u64 size)
{
	for (size_t i = 0; i < ARRAY_SIZE(x86_instructions); i++) {
		const struct x86_instruction *known = &x86_instructions[i];

		if (known->size <= size && !memcmp(code, known->opcode, known->opcode_size))
			return known;
	}
	return NULL;
}

static void scan_x86(const u8 *code, u64 addr, u64 size, struct sframe_rule rule,
		     struct function *function)
{
	const struct x86_instruction *instruction;

	/* A lazy PLT begins with code that its entries reach with an index pushed. */
	if (size >= 2 && code[0] == 0xff && code[1] == 0x35)
		rule.cfa.offset += 8;

	for (u64 at = 0; (instruction = decode_x86(code + at, size - at)); at += instruction->size) {
		if (rule.cfa.offset < 8 || rule.cfa.offset > 32)
			break;
		add_span(function, addr + at, addr + at + instruction->size, SPAN_RULE, &rule);
		if (instruction->pushed == LEAVES)
			rule.cfa.offset = 8;
		else
			rule.cfa.offset += instruction->pushed;
	}
}

/* Only a "stp xA, xB, [sp, #-16]!" and its "ldp" touch the stack, and a "br" ends each stub. */
static void scan_aarch64(const u8 *code, u64 addr, u64 size, struct sframe_rule entry,
			 struct function *function)
{
	const struct sframe_abi *little_endian = sframe_abi(SFRAME_ABI_AARCH64_LE);
	struct sframe_rule rule = entry;

	for (u64 at = 0; at + 4 <= size; at += 4) {
		u32 instruction = sframe_load(little_endian, code + at, 4);

		add_span(function, addr + at, addr + at + 4, SPAN_RULE, &rule);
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

void scan_s390x(const u8 *code, u64 addr, u64 size, struct function *function)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ABI_S390X);
	const struct sframe_rule entry = entry_rule(abi);
	struct sframe_rule rule = entry;

	for (u64 at = 0, length; at < size; at += length) {
		const u8 *next = code + at;
		bool to_r15;

		length = *next < 0x40 ? 2 : *next < 0xc0 ? 4 : 6;
		if (length > size - at)
			break;
		add_span(function, addr + at, addr + at + length, SPAN_RULE, &rule);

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

void scan_stubs(const struct object *object, const GElf_Shdr *section, struct function *function)
{
	u64 addr = section->sh_addr, size = section->sh_size;
	const u8 *code = loaded_bytes(object, addr, size);
	struct sframe_rule entry = entry_rule(object->abi);

	if (object->abi_id == SFRAME_ABI_AMD64)
		scan_x86(code, addr, size, entry, function);
	else if (object->abi_id == SFRAME_ABI_S390X && is_plt(section_name(object, section)))
		add_span(function, addr, addr + size, SPAN_RULE, &entry);
	else if (object->abi_id == SFRAME_ABI_S390X)
		scan_s390x(code, addr, size, function);
	else
		scan_aarch64(code, addr, size, entry, function);
}
