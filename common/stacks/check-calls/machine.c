// SPDX-License-Identifier: GPL-3.0-or-later
#include <string.h>

#include "machine.h"

/* What the decoders may read. */
#define WINDOW_SIZE 16

static struct branch direct(bool is_call, unsigned int size, uint64_t target)
{
	return (struct branch){ .kind = DIRECT, .is_call = is_call, .size = size, .target = target };
}

static struct branch indirect(bool is_call, unsigned int size)
{
	return (struct branch){ .kind = INDIRECT, .is_call = is_call, .size = size };
}

static unsigned int x86_operand_size(const uint8_t *operand)
{
	unsigned int mode = operand[0] >> 6, base = operand[0] & 7, size = 1;

	if (mode == 3)
		return size;
	if (base == 4)
		base = operand[size++] & 7;
	return size + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* No prefix changes where a branch leads, so this begins at the opcode. */
static struct branch x86_decode(const struct object *object, uint64_t address, const uint8_t *code)
{
	unsigned int operation = code[1] >> 3 & 7;
	struct branch branch = { 0 };

	if (code[0] == 0xe8 || code[0] == 0xe9) {
		branch = direct(code[0] == 0xe8, 5, address + 5 + read_signed(object, code + 1, 4));
	} else if (code[0] == 0x0f && code[1] >> 4 == 8) {
		branch = direct(false, 6, address + 6 + read_signed(object, code + 2, 4));
	} else if (code[0] == 0xeb || code[0] >> 4 == 7) {
		branch = direct(false, 2, address + 2 + read_signed(object, code + 1, 1));
		branch.is_short = true;
	} else if (code[0] == 0xff && (operation == 2 || operation == 4)) {
		branch = indirect(operation == 2, 1 + x86_operand_size(code + 1));
		if ((code[1] & 0xc7) == 5) {
			branch.kind = THROUGH_SLOT;
			branch.target = address + 6 + read_signed(object, code + 2, 4);
		}
	}
	return branch;
}

static uint64_t x86_stub_slot(const struct object *object, uint64_t address, const uint8_t *code)
{
	unsigned int skip = memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4;	/* endbr64 */
	struct branch branch = x86_decode(object, address + skip, code + skip);

	return branch.kind == THROUGH_SLOT ? branch.target : 0;
}

static int64_t signed_field(uint32_t word, unsigned int shift, unsigned int bits)
{
	return (int32_t)(word << (32 - shift - bits)) >> (32 - bits);
}

static struct branch aarch64_decode(const struct object *object, uint64_t address,
				    const uint8_t *code)
{
	uint32_t word = read_unsigned(object, code, 4);

	if ((word & 0x7c000000) == 0x14000000)		/* b, bl */
		return direct(word >> 31, 4, address + 4 * signed_field(word, 0, 26));
	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000)	/* b.cond, cbz, cbnz */
		return direct(false, 4, address + 4 * signed_field(word, 5, 19));
	if ((word & 0x7e000000) == 0x36000000)		/* tbz, tbnz */
		return direct(false, 4, address + 4 * signed_field(word, 5, 14));
	if ((word & 0xfedf0000) == 0xd61f0000)		/* br, blr, and with authentication */
		return indirect(word >> 21 & 1, 4);
	return (struct branch){ 0 };
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t aarch64_stub_slot(const struct object *object, uint64_t address,
				  const uint8_t *code)
{
	unsigned int skip = read_unsigned(object, code, 4) == 0xd503245f ? 4 : 0;	/* bti c */
	uint32_t adrp = read_unsigned(object, code + skip, 4);
	uint32_t ldr = read_unsigned(object, code + skip + 4, 4);
	int64_t pages = 4 * signed_field(adrp, 5, 19) + (adrp >> 29 & 3);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return ((address + skip) / 4096 + pages) * 4096 + 8 * (ldr >> 10 & 0xfff);
}

static struct branch s390_decode(const struct object *object, uint64_t address, const uint8_t *code)
{
	unsigned int first = code[1] >> 4, second = code[1] & 15;
	bool is_relative = first && (second == 4 || second == 5);
	struct branch branch = { 0 };

	if (code[0] == 0xc0 && is_relative) {			/* brcl, brasl */
		branch = direct(second == 5, 6, address + 2 * read_signed(object, code + 2, 4));
	} else if (code[0] == 0xa7 && is_relative) {		/* brc, bras */
		branch = direct(second == 5, 4, address + 2 * read_signed(object, code + 2, 2));
		branch.is_short = true;
	} else if (code[0] == 0x0d && second) {			/* basr */
		branch = indirect(true, 2);
	} else if (code[0] == 0x07 && first && second && second != 14) {	/* bcr */
		branch = indirect(false, 2);
	} else if ((code[0] == 0x4d || code[0] == 0x47) && first) {	/* bas, bc */
		branch = indirect(code[0] == 0x4d, 4);
	} else if (code[0] == 0xe3 && code[5] == 0x47) {	/* bic */
		branch = indirect(false, 6);
	}
	return branch;
}

/* larl %r1, SLOT */
static uint64_t s390_stub_slot(const struct object *object, uint64_t address, const uint8_t *code)
{
	return memcmp(code, "\xc0\x10", 2) ? 0 : address + 2 * read_signed(object, code + 2, 4);
}

const struct machine *machine_of(const struct object *object)
{
	static const struct machine x86_64 = { 1, 7, 8, x86_decode, x86_stub_slot };
	static const struct machine aarch64 = { 4, 31, 0, aarch64_decode, aarch64_stub_slot };
	static const struct machine s390x = { 2, 15, 160, s390_decode, s390_stub_slot };

	return object->machine == EM_X86_64 ? &x86_64 :
	       object->machine == EM_AARCH64 ? &aarch64 : &s390x;
}

/* What lies outside the code reads as zero. */
static void read_window(const struct object *object, uint64_t address, uint8_t *window)
{
	size_t size;
	const uint8_t *code = code_at(object, address, &size);

	memset(window, 0, WINDOW_SIZE);
	if (code)
		memcpy(window, code, size < WINDOW_SIZE ? size : WINDOW_SIZE);
}

bool decode_branch(const struct object *object, uint64_t address, struct branch *branch)
{
	uint8_t window[WINDOW_SIZE];
	size_t size;

	read_window(object, address, window);
	*branch = machine_of(object)->decode(object, address, window);
	if (branch->kind == DIRECT)
		return code_at(object, branch->target, &size);
	return branch->kind;
}

uint64_t slot_of_stub(const struct object *object, uint64_t address)
{
	uint8_t window[WINDOW_SIZE];

	read_window(object, address, window);
	return machine_of(object)->stub_slot(object, address, window);
}
