/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the SFrame walker has to know about x86-64; see kernel/unwind/sframe/arch.h.
 */
#ifndef _ASM_X86_SFRAME_H
#define _ASM_X86_SFRAME_H

#include <linux/sframe_rule.h>

#define SFRAME_ARCH_ABI			SFRAME_ABI_AMD64
#define SFRAME_ARCH_NR_REGS		16
#define SFRAME_ARCH_SP			7
#define SFRAME_ARCH_FP			6
#define SFRAME_ARCH_CALL_SIZE		8
#define SFRAME_ARCH_SYSCALL_SIZE	2
#define SFRAME_ARCH_FUNCTION_ALIGN	16
#define SFRAME_ARCH_ENTRY_SIZE		48

struct sframe_arch_regs {
	u64	pc;
	u64	dwarf[SFRAME_ARCH_NR_REGS];
};

#define SFRAME_X86_AX		0

#define SFRAME_ARCH_TASK_REGS(pt_regs) ({				\
	typeof(pt_regs) r = (pt_regs);					\
	(struct sframe_arch_regs){ r->ip, {				\
		r->ax, r->dx, r->cx, r->bx, r->si, r->di, r->bp, r->sp,	\
		r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 } }; \
})

#ifdef __KERNEL__
/* After a WRFSBASE, this is right only from the next context switch on. */
#define sframe_arch_thread_pointer()	READ_ONCE(current->thread.fsbase)
#endif

#if defined(__KERNEL__) && !defined(MODULE)
#include <asm/vdso.h>

static inline const void *sframe_arch_vdso(unsigned long *base, size_t *size)
{
	const mm_context_t *context = &current->mm->context;

	*base = (unsigned long)READ_ONCE(context->vdso);
	*size = READ_ONCE(context->vdso_image) == &vdso64_image ? vdso64_image.size : 0;
	return vdso64_image.data;
}

void sframe_x86_regs_in_entry_code(struct sframe_arch_regs *regs);

#define sframe_arch_regs_in_nmi		sframe_x86_regs_in_entry_code
#endif

/* Does @bytes begin with the string constant @code? */
#define SFRAME_X86_IS(bytes, code)	(!memcmp(bytes, "" code, sizeof(code) - 1))

#define SFRAME_X86_SYSCALL		"\x0f\x05"
#define SFRAME_X86_SIGRETURN		"\x48\xc7\xc0\x0f\0\0\0" SFRAME_X86_SYSCALL
#define SFRAME_X86_SHORT_SIGRETURN	"\xb8\x0f\0\0\0" SFRAME_X86_SYSCALL

/* Is @pc at "mov $__NR_rt_sigreturn, %rax; syscall" or the same with %eax, or between the two? */
static inline bool sframe_arch_is_sigreturn(struct sframe_memory *memory, u64 pc,
					    bool interrupted)
{
	u8 code[sizeof(SFRAME_X86_SIGRETURN) - 1];

	if (interrupted && sframe_read(memory, pc, code, 2) &&
	    SFRAME_X86_IS(code, SFRAME_X86_SYSCALL))
		return sframe_read(memory, pc + 2 - sizeof(code), code, sizeof(code)) &&
		       (SFRAME_X86_IS(code, SFRAME_X86_SIGRETURN) ||
			SFRAME_X86_IS(code + 2, SFRAME_X86_SHORT_SIGRETURN));
	return sframe_read(memory, pc, code, sizeof(code)) &&
	       (SFRAME_X86_IS(code, SFRAME_X86_SIGRETURN) ||
		SFRAME_X86_IS(code, SFRAME_X86_SHORT_SIGRETURN));
}

static __always_inline bool sframe_arch_may_be_sigreturn(u64 code)
{
	return (u32)code == 0x0fc0c748 || (u16)code == 0x0fb8 || (u16)code == 0x050f;
}

/* The handler's return pops the first word of the signal frame, and leaves the ucontext on top. */
static inline bool sframe_arch_signal_regs(struct sframe_memory *memory,
					   const struct sframe_frame *frame,
					   struct sframe_arch_regs *regs)
{
	struct {
		u64 uc_flags, uc_link, uc_stack[3];
		u64 r8, r9, r10, r11, r12, r13, r14, r15, di, si, bp, bx, dx, ax, cx, sp, ip;
	} ucontext;

	if (!sframe_read(memory, frame->sp, &ucontext, sizeof(ucontext)))
		return false;
	*regs = SFRAME_ARCH_TASK_REGS(&ucontext);
	return true;
}

/*
 * The C library's clone() has no rule from its system call on, since parent and
 * child would need different ones.  If @pc is there, return the address of the
 * instruction before the call, whose rule still holds for the parent.
 */
static inline u64 sframe_arch_before_clone(struct sframe_memory *memory, u64 pc)
{
	/* mov $nr, %eax; syscall; test %rax, %rax; then two jumps and a ret. */
	enum { MOV = 5, KNOWN = 10, RET = 18 };
	u8 code[RET - MOV + KNOWN];

	if (!sframe_read(memory, pc - RET, code, sizeof(code)))
		return 0;
	for (unsigned int at = 0; at <= RET - MOV; at++)
		if ((SFRAME_X86_IS(code + at, "\xb8\x38\0\0\0") ||
		     SFRAME_X86_IS(code + at, "\xb8\xb3\x01\0\0")) &&
		    SFRAME_X86_IS(code + at + MOV, SFRAME_X86_SYSCALL "\x48\x85\xc0"))
			return pc - RET + at;
	return 0;
}

#define sframe_arch_before_clone sframe_arch_before_clone

static inline bool sframe_arch_is_clone_child(struct sframe_memory *memory,
					      const struct sframe_arch_regs *regs)
{
	return !regs->dwarf[SFRAME_X86_AX] && sframe_arch_before_clone(memory, regs->pc);
}

/* _start pops argc. */
static __always_inline bool sframe_arch_is_first_frame(u64 size, bool interrupted)
{
	return -size <= SFRAME_WORD_SIZE;
}

/* The size of an indirect call, from its opcode on. */
static __always_inline unsigned int sframe_x86_call_size(u8 modrm, u8 sib)
{
	unsigned int mod = modrm >> 6, has_sib = mod != 3 && (modrm & 7) == 4;
	bool has_no_base = ((has_sib ? sib : modrm) & 7) == 5;

	return 2 + has_sib + (mod == 1 ? 1 : mod == 2 || (!mod && has_no_base) ? 4 : 0);
}

static __always_inline bool sframe_arch_ends_in_call(u64 pc, u64 code)
{
	enum { DIRECT = 5, SHORTEST = 2, LONGEST = 7 };

	/* Interpreters call through a register so often that it is worth a test of its own. */
	if ((u8)(code >> (64 - 8 * DIRECT)) == 0xe8 ||
	    (code >> (64 - 8 * SHORTEST) & 0xf8ff) == 0xd0ff)
		return true;
	for (unsigned int size = SHORTEST; size <= LONGEST; size++) {
		u32 call = code >> (64 - 8 * size);

		if ((call & 0x38ff) == 0x10ff &&
		    sframe_x86_call_size(call >> 8, call >> 16) == size)
			return true;
	}
	return false;
}

/*
 * If a uprobe on the first instruction of a function has just been hit, the
 * frame pointer is still the caller's.  Then return how far the CFA lies above
 * @sp, and otherwise 0.  The kernel may have emulated the instruction already.
 */
static inline int sframe_x86_probed_prologue(struct sframe_memory *memory, u64 pc, u64 sp, u64 fp)
{
	u8 code[8];
	u64 top;

	if (!sframe_read(memory, pc - 4, code, sizeof(code)))
		return 0;
	/* int3 on endbr64, and on push %rbp. */
	if (SFRAME_X86_IS(code, "\xcc\x0f\x1e\xfa") || SFRAME_X86_IS(code + 4, "\xcc\x0f\x1e\xfa"))
		return 8;
	return code[3] == 0xcc && sframe_read(memory, sp, &top, sizeof(top)) && top == fp ? 16 : 0;
}

static inline bool sframe_arch_guess_rule(struct sframe_memory *memory,
					  const struct sframe_frame *frame, bool probed,
					  struct sframe_rule *rule)
{
	int pushed = 0;

	if (probed && frame->interrupted)
		pushed = sframe_x86_probed_prologue(memory, frame->pc, frame->sp, frame->fp);
	*rule = pushed ? sframe_pushed_rule(SFRAME_ARCH_SP, pushed) :
			 sframe_frame_record_rule(SFRAME_ARCH_FP);
	return true;
}

#define sframe_arch_follow_guess sframe_follow_frame_record

/* Up to the last instruction of either trampoline. */
#define SFRAME_X86_UPROBE_SIZE		18

/* An optimized uprobe steps over the red zone before it calls its trampoline. */
static inline bool sframe_x86_calls_uprobe(struct sframe_memory *memory, u64 pc)
{
	u8 code[10];
	s32 distance;

	if (!sframe_read(memory, pc - 5, code, sizeof(code)) ||
	    !SFRAME_X86_IS(code, "\x48\x8d\x64\x24\x80\xe8"))
		return false;
	memcpy(&distance, code + 6, sizeof(distance));
	return !((pc + 5 + distance) % 4096);
}

/*
 * If @regs are in one of the two trampolines of arch/x86/kernel/uprobes.c, make
 * them those of the program.  Each begins a page, pushes three words, makes a
 * system call, and pops.  Until the call of a uretprobe's has been made, the
 * way back is not on the stack: then leave @regs at the trampoline's start.
 */
static inline void sframe_arch_leave_uprobe(struct sframe_memory *memory,
					    struct sframe_arch_regs *regs, bool probed)
{
	enum { AFTER_SYSCALL = 13, RED_ZONE = 128, PROBE_SIZE = 10 };
	static const u8 pushed_at_return[] = { [1] = 8, [2] = 16, [4] = 24, [11] = 24,
					       [13] = 24, [15] = 16, [16] = 8, [17] = 0 };
	static const u8 pushed_at_probe[] = { [1] = 8, [3] = 16, [4] = 24, [11] = 24,
					      [13] = 24, [14] = 16, [16] = 8, [17] = 0 };
	u64 at = regs->pc % 4096, pc = regs->pc - at, sp = regs->dwarf[SFRAME_ARCH_SP];
	u8 code[20];

	if (probed && sframe_x86_calls_uprobe(memory, regs->pc))
		regs->dwarf[SFRAME_ARCH_SP] += RED_ZONE;
	if (at >= SFRAME_X86_UPROBE_SIZE || !sframe_read(memory, pc, code, sizeof(code)))
		return;
	at = array_index_nospec(at, SFRAME_X86_UPROBE_SIZE);

	if (SFRAME_X86_IS(code, "\x50\x51\x41\x53\x48\xc7\xc0") &&
	    SFRAME_X86_IS(code + AFTER_SYSCALL, "\x41\x5b\x59\xc3")) {
		sp += pushed_at_return[at];
		if (at >= AFTER_SYSCALL && !sframe_read(memory, sp - 8, &pc, sizeof(pc)))
			return;
	} else if (SFRAME_X86_IS(code, "\x51\x41\x53\x50\x48\xc7\xc0") &&
		   SFRAME_X86_IS(code + AFTER_SYSCALL, "\x58\x41\x5b\x59\xc2\x80\0")) {
		sp += pushed_at_probe[at];
		if (!sframe_read(memory, sp, &pc, sizeof(pc)))
			return;
		sp += sizeof(pc) + RED_ZONE;
		pc -= PROBE_SIZE;
	} else {
		return;
	}
	regs->pc = pc;
	regs->dwarf[SFRAME_ARCH_SP] = sp;
}

#define sframe_arch_leave_uprobe sframe_arch_leave_uprobe
#define sframe_arch_may_be_in_uprobe(pc) ((pc) % 4096 < SFRAME_X86_UPROBE_SIZE)

#endif /* _ASM_X86_SFRAME_H */
