/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the SFrame walker has to know about s390x; see kernel/unwind/sframe/arch.h.
 */
#ifndef _ASM_S390_SFRAME_H
#define _ASM_S390_SFRAME_H

#include <linux/sframe_rule.h>

#define SFRAME_ARCH_ABI			SFRAME_ABI_S390X
#define SFRAME_ARCH_NR_REGS		32
#define SFRAME_ARCH_SP			15
#define SFRAME_ARCH_FP			11
#define SFRAME_ARCH_CALL_SIZE		0
#define SFRAME_ARCH_FUNCTION_ALIGN	8
#define SFRAME_ARCH_ENTRY_SIZE		80
#define SFRAME_ARCH_SP_BIAS		160
#define SFRAME_ARCH_CFA_SCALE		8

/* The back chain links stack pointers, and does not say whether %r11 was saved. */
#define SFRAME_ARCH_GUESS_LOSES_FP	true

/* Each frame begins with room for its callees to save registers, %r14 among them. */
#define SFRAME_S390_SAVE_AREA		160
#define SFRAME_S390_SAVED_RA		112

#define SFRAME_S390_SVC_SIGRETURN	0x0a77
#define SFRAME_S390_SVC_RT_SIGRETURN	0x0aad

/* Where the registers are in struct sigframe, and in struct rt_sigframe. */
#define SFRAME_S390_SIGNAL_REGS		176
#define SFRAME_S390_RT_SIGNAL_REGS	336

/* Leaf functions keep %r11 and %r14 in floating-point registers, so those count too. */
struct sframe_arch_regs {
	u64	pc;
	u64	dwarf[SFRAME_ARCH_NR_REGS];
};

/* DWARF numbers %f0 to %f7 evens first, and then %f8 to %f15 likewise. */
static inline unsigned int sframe_s390_fpr(unsigned int nr)
{
	return 16 + (nr & 8) + nr % 2 * 4 + nr % 8 / 2;
}

#ifdef __KERNEL__
#include <asm/fpu.h>
#include <asm/vdso-symbols.h>

extern char vdso_start[], vdso_end[];

static inline const void *sframe_arch_vdso(unsigned long *base, size_t *size)
{
	*base = READ_ONCE(current->mm->context.vdso_base);
	*size = vdso_end - vdso_start;
	return vdso_start;
}

/* To restart a system call, the kernel sends the task to an svc in the vDSO, without a call. */
static inline u64 sframe_s390_task_pc(const struct pt_regs *pt_regs)
{
	unsigned long away_from = READ_ONCE(current->restart_block.arch_data);
	u64 pc = pt_regs->psw.addr;

	return pc - VDSO_SYMBOL(current, restart_syscall) <= 2 && !(away_from & 1) ? away_from : pc;
}

static __always_inline struct sframe_arch_regs
sframe_s390_general_regs(const struct pt_regs *pt_regs)
{
	struct sframe_arch_regs regs = { .pc = sframe_s390_task_pc(pt_regs) };

#pragma GCC unroll 16
	for (unsigned int nr = 0; nr < 16; nr++)
		regs.dwarf[nr] = pt_regs->gprs[nr];
	return regs;
}

/*
 * The task's floating-point registers stay in the processor until the kernel
 * needs them.  An interrupt can do so at any time, so look at the flags last.
 */
static inline struct sframe_arch_regs sframe_s390_task_regs(const struct pt_regs *pt_regs)
{
	const struct thread_struct *thread = &current->thread;
	struct sframe_arch_regs regs = sframe_s390_general_regs(pt_regs);
	freg_t live[16];
	int saved;

	save_fp_regs(live);
	barrier();
	saved = READ_ONCE(thread->ufpu_flags);
	for (unsigned int nr = 0; nr < ARRAY_SIZE(live); nr++)
		regs.dwarf[sframe_s390_fpr(nr)] =
			saved & (nr < 8 ? KERNEL_VXR_V0V7 : KERNEL_VXR_V8V15) ?
			thread->ufpu.vxrs[nr].high : live[nr].ui;
	return regs;
}

#define SFRAME_ARCH_GENERAL_REGS	sframe_s390_general_regs
#define SFRAME_ARCH_TASK_REGS		sframe_s390_task_regs
#endif

/*
 * Return where the registers are in the signal frame, or 0 if @pc is not in a
 * trampoline.  That is one svc; a task that is in the call has gone past it.
 */
static inline unsigned int sframe_s390_signal_layout(struct sframe_memory *memory, u64 pc,
						     bool interrupted)
{
	u16 code[2];

	if (!sframe_read(memory, pc - 2, code, sizeof(code)))
		return 0;
	if (interrupted && !code[1])
		code[1] = code[0];
	if (code[1] == SFRAME_S390_SVC_SIGRETURN)
		return SFRAME_S390_SIGNAL_REGS;
	return code[1] == SFRAME_S390_SVC_RT_SIGRETURN ? SFRAME_S390_RT_SIGNAL_REGS : 0;
}

static inline bool sframe_arch_is_sigreturn(struct sframe_memory *memory, u64 pc,
					    bool interrupted)
{
	return sframe_s390_signal_layout(memory, pc, interrupted);
}

static __always_inline bool sframe_arch_may_be_sigreturn(u64 code)
{
	u16 first = code >> 48;

	return !first || first == SFRAME_S390_SVC_SIGRETURN ||
	       first == SFRAME_S390_SVC_RT_SIGRETURN;
}

static inline bool sframe_arch_signal_regs(struct sframe_memory *memory,
					   const struct sframe_frame *frame,
					   struct sframe_arch_regs *regs)
{
	unsigned int offset = sframe_s390_signal_layout(memory, frame->pc, frame->interrupted);
	struct {
		u64 psw_mask, psw_addr, gprs[16];
		u32 acrs[16], fpc, pad;
		u64 fprs[16];
	} saved;

	if (!offset || !sframe_read(memory, frame->sp + offset, &saved, sizeof(saved)))
		return false;
	regs->pc = saved.psw_addr;
	for (unsigned int nr = 0; nr < 16; nr++) {
		regs->dwarf[nr] = saved.gprs[nr];
		regs->dwarf[sframe_s390_fpr(nr)] = saved.fprs[nr];
	}
	return true;
}

/* brasl, bras, bas or basr, with %r14 for the return address. */
static __always_inline bool sframe_arch_ends_in_call(u64 pc, u64 code)
{
	u16 third_last = code >> 32, second_last = code >> 16, last = code;

	return !(pc % 2) && (third_last == 0xc0e5 || second_last == 0xa7e5 ||
			     (second_last & 0xfff0) == 0x4de0 || (last & 0xfff0) == 0x0de0);
}

static __always_inline bool sframe_s390_may_be_child(const struct sframe_arch_regs *regs)
{
	enum { NR_CLONE = 120, NR_CLONE3 = 435 };

	return !regs->dwarf[2] && (regs->dwarf[1] == NR_CLONE || regs->dwarf[1] == NR_CLONE3);
}

static __always_inline u64 sframe_arch_link(const struct sframe_arch_regs *regs)
{
	return sframe_s390_may_be_child(regs) ? 0 : regs->dwarf[14];
}

#define sframe_arch_link sframe_arch_link

/* In the C library's clone(), both test the result and branch under the parent's rule. */
static inline bool sframe_arch_is_clone_child(struct sframe_memory *memory,
					      const struct sframe_arch_regs *regs)
{
	/* svc 0; ltgr %r2,%r2; jz */
	static const u16 after_call[] = { 0x0a00, 0xb902, 0x0022, 0xa784 };
	u16 code[6];

	if (!sframe_s390_may_be_child(regs) ||
	    !sframe_read(memory, regs->pc - 6, code, sizeof(code)))
		return false;
	return !memcmp(code, after_call, sizeof(after_call)) ||
	       !memcmp(code + 2, after_call, sizeof(after_call));
}

/* ld.so's _start takes a save area, and a program's two arguments as well. */
static __always_inline bool sframe_arch_is_first_frame(u64 size, bool interrupted)
{
	return !interrupted && (size == SFRAME_S390_SAVE_AREA ||
				size == SFRAME_S390_SAVE_AREA + 2 * SFRAME_WORD_SIZE);
}

/* Code that is built with -mbackchain begins each frame with its caller's stack pointer. */
static __always_inline bool sframe_s390_is_back_chain(u64 sp, u64 chain)
{
	return chain > sp && chain - sp >= SFRAME_S390_SAVE_AREA && chain - sp < 1 << 30 &&
	       !(chain % SFRAME_WORD_SIZE);
}

static inline bool sframe_arch_guess_rule(struct sframe_memory *memory,
					  const struct sframe_frame *frame, bool probed,
					  struct sframe_rule *rule)
{
	u64 chain;

	if (!sframe_read(memory, frame->sp, &chain, sizeof(chain)) ||
	    !sframe_s390_is_back_chain(frame->sp, chain))
		return false;
	*rule = (struct sframe_rule){
		.cfa = {
			.base	= SFRAME_FROM_REG,
			.reg	= SFRAME_ARCH_SP,
			.offset	= chain - frame->sp + SFRAME_S390_SAVE_AREA,
		},
		.ra = sframe_saved_at(SFRAME_S390_SAVED_RA - SFRAME_S390_SAVE_AREA),
	};
	return true;
}

static __always_inline bool sframe_arch_follow_guess(const struct sframe_window *window,
						     struct sframe_frame *frame)
{
	u64 sp = frame->sp;

	return sframe_read_window(window, sp, &frame->sp) &&
	       sframe_s390_is_back_chain(sp, frame->sp) &&
	       sframe_read_window(window, frame->sp + SFRAME_S390_SAVED_RA, &frame->pc);
}

#endif /* _ASM_S390_SFRAME_H */
