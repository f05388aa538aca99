// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * GCC puts the same four small functions, without CFI, into everything that it
 * links for x86-64 and s390x.  They are the first and the last code of a library
 * to run.  Only __do_global_dtors_aux touches the stack.  On aarch64 they have
 * CFI, but glibc's call_weak_fn, which comes just before them, has not.
 */
#include <sys/param.h>

#include "stubs.h"

/* Where the functions begin on x86-64; the first is deregister_tm_clones. */
#define REGISTER_TM_CLONES 0x30
#define DO_GLOBAL_DTORS_AUX 0x70
#define S390X_REGISTER_TM_CLONES 0x20
#define LONGEST 0xc0

#define ANY (-1)
#define ANY4 ANY, ANY, ANY, ANY

struct code {
	const u8 *bytes;
	u64 size;
};

static bool matches(const struct code *code, u64 at, const short *pattern, size_t length)
{
	if (at + length > code->size)
		return false;
	for (size_t i = 0; i < length; i++)
		if (pattern[i] != ANY && pattern[i] != code->bytes[at + i])
			return false;
	return true;
}

/* Return the end of the first match that begins from FROM to TO, or 0. */
static u64 search(const struct code *code, u64 from, u64 to, const short *pattern, size_t length)
{
	for (u64 at = from; at <= to; at++)
		if (matches(code, at, pattern, length))
			return at + length;
	return 0;
}

#define SEARCH(code, from, to, ...) \
	search(code, from, to, (const short[]){ __VA_ARGS__ }, ARRAY_SIZE(((const short[]){ __VA_ARGS__ })))

/* frame_dummy, the last, is one jump back to register_tm_clones. */
static u64 find_end(const struct code *code, u64 from)
{
	for (u64 at = from; at < LONGEST; at++) {
		u64 end = SEARCH(code, at, at, 0xeb, (u8)(REGISTER_TM_CLONES - at - 2)) ?:
			  SEARCH(code, at, at, 0xe9, (u8)(REGISTER_TM_CLONES - at - 5), 0xff, 0xff, 0xff);

		if (end)
			return end;
	}
	return 0;
}

static void scan_x86_crtstuff(const struct code *code, u64 addr, struct sframe_rule leaf,
			      struct function *function)
{
	struct sframe_rule framed = leaf;
	u64 pushed, popped, end;

	/* Compare two addresses, in position-independent code or not; je. */
	if (!SEARCH(code, 0, 0, 0x48, 0x8d, 0x3d, ANY4, 0x48, 0x8d, 0x05, ANY4, 0x48, 0x39, 0xf8, 0x74) &&
	    !SEARCH(code, 0, 0, 0xb8, ANY4, 0x48, 0x3d, ANY4, 0x74))
		return;

	/* cmpb $0, completed; jne; push %rbp ... movb $1, completed; pop %rbp; ret. */
	pushed = SEARCH(code, DO_GLOBAL_DTORS_AUX, DO_GLOBAL_DTORS_AUX + 4,
			0x80, 0x3d, ANY4, 0x00, 0x75, ANY, 0x55);
	popped = pushed ? SEARCH(code, pushed, LONGEST, 0xc6, 0x05, ANY4, 0x01, 0x5d) : 0;
	end = popped ? find_end(code, popped) : 0;
	if (!end)
		return;

	framed.cfa.offset = 16;
	framed.fp = sframe_saved_at(-16);
	add_span(function, addr, addr + pushed, SPAN_RULE, &leaf);
	add_span(function, addr + pushed, addr + popped, SPAN_RULE, &framed);
	add_span(function, addr + popped, addr + end, SPAN_RULE, &leaf);
}

/* larl, larl, cgr, ber begin it; and frame_dummy, a jg back, ends it. */
static void scan_s390x_crtstuff(const struct code *code, u64 addr, struct function *function)
{
	u64 end = 0;

	if (!SEARCH(code, 0, 0, 0xc0, 0x10, ANY4, 0xc0, 0x20, ANY4, 0xb9, 0x20, 0x00, 0x12, 0x07, 0x8e))
		return;
	for (u64 at = S390X_REGISTER_TM_CLONES; !end && at < 2 * LONGEST; at += 2)
		end = SEARCH(code, at, at, 0xc0, 0xf4, 0xff, 0xff, 0xff, (u8)((S390X_REGISTER_TM_CLONES - at) / 2));
	scan_s390x(code->bytes, addr, end, function);
}

void scan_crtstuff(const struct object *object, u64 addr, u64 limit, struct function *function)
{
	const GElf_Phdr *load = find_load(object, addr, 1);
	struct sframe_rule leaf = entry_rule(object->abi);
	struct code code;
	u64 end;

	if (!load || !(load->p_flags & PF_X))
		return;
	code.size = MIN(limit, load->p_vaddr + load->p_filesz) - addr;
	code.bytes = loaded_bytes(object, addr, code.size);

	if (object->abi_id == SFRAME_ABI_AMD64) {
		scan_x86_crtstuff(&code, addr, leaf, function);
	} else if (object->abi_id == SFRAME_ABI_S390X) {
		scan_s390x_crtstuff(&code, addr, function);
	} else {
		/* Load an address; cbz over a branch; ret. */
		end = SEARCH(&code, 0, 0, ANY4, ANY4, 0x40, 0x00, 0x00, 0xb4, ANY4, 0xc0, 0x03, 0x5f, 0xd6);
		if (end)
			add_span(function, addr, addr + end, SPAN_RULE, &leaf);
	}
}
