/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What is known of each architecture's instructions, and of the code that its toolchain adds. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include "arch/rules.h"

/* Instructions, and where they are loaded. */
struct code {
	const u8 *bytes;
	u64 addr, size;
};

struct range {
	u64 start, end;
};

/* Extend FUNCTION from the start of CODE, for as long as the instructions are known. */
typedef void code_scanner(const struct code *code, struct function *function);

struct instructions {
	const char *bytes;
	size_t size;
};

#define INSTRUCTIONS(bytes) { bytes, sizeof(bytes) - 1 }

struct arch {
	u64 largest_page;
	u32 relative_relocation;

	/* A mask of what a callee preserves, besides the stack and frame pointers. */
	u32 callee_saved;

	/* libffi keeps its frame in one of those, so what it calls has to say where it saves them. */
	bool ffi_needs_saves;

	/* NULL if no rules are made from instructions, but for the toolchain's own code. */
	const struct instruction_set *instruction_set;

	/* Return the size of the padding instruction that begins CODE, or 0. */
	u64 (*filler_size)(const struct code *code);

	/* The calls of sigreturn that the kernel knows. */
	struct instructions sigreturns[2];

	/* For the PLT, and for .init and .fini. */
	code_scanner *scan_plt, *scan_init;

	/*
	 * GCC puts the same four small functions into everything that it links.  They
	 * are the first and the last code of a library to run.  This finds those that
	 * lack CFI, if they begin CODE; the others come next.
	 */
	code_scanner *scan_crtstuff;
	unsigned int crtstuff_alignment, nr_crtstuff_with_cfi;

	/*
	 * Optional.  Is this DWARF expression the linker's CFA for the PLT?  If so,
	 * one more word is pushed from byte *PUSHED_FROM of each entry on.
	 */
	bool (*is_plt_expression)(const u8 *expression, size_t size, u8 *pushed_from);
};

#define PLT_ENTRY_SIZE 16

extern const struct arch arch_aarch64, arch_s390x, arch_x86_64;

/* Return NULL if SFrame has no ABI for the ELF machine. */
const struct arch *find_arch(unsigned int machine, bool big_endian, enum sframe_abi_id *abi_id);

/*
 * Is CODE nothing but a call of sigreturn?  Only then does the kernel's signal
 * frame say where its caller is.  CFI cannot tell: runtimes also mark functions
 * that switch stacks as signal frames, to please debuggers.
 */
bool is_signal_trampoline(const struct arch *arch, const struct code *code);

/* The reverse of sframe_load().  Returns the end of what it wrote. */
static inline u8 *put_number(const struct sframe_abi *abi, u8 *out, u64 value, unsigned int size)
{
	for (unsigned int i = 0; i < size; i++)
		out[abi->big_endian ? size - 1 - i : i] = value >> 8 * i;
	return out + size;
}

#endif
