/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the SFrame walker has to know about x86-64.
 */
#ifndef _ASM_X86_SFRAME_H
#define _ASM_X86_SFRAME_H

#include <linux/signal_types.h>
#include <linux/string.h>
#include <linux/uaccess.h>
#include <asm/ptrace.h>
#include <asm/sigcontext.h>
#include <asm/ucontext.h>

#define SFRAME_ARCH_ABI		SFRAME_ABI_AMD64
#define SFRAME_ARCH_NR_REGS	16

/* The registers of an interrupted frame; @dwarf is indexed by DWARF number. */
struct sframe_arch_regs {
	u64	pc;
	u64	dwarf[SFRAME_ARCH_NR_REGS];
};

/* DWARF's order.  struct pt_regs and struct sigcontext share these names. */
#define SFRAME_X86_DWARF_REGS(from) ({					\
	typeof(from) r = (from);					\
	(struct sframe_arch_regs){ r->ip, {				\
		r->ax, r->dx, r->cx, r->bx, r->si, r->di, r->bp, r->sp,	\
		r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 } }; \
})

static inline void sframe_arch_task_regs(const struct pt_regs *from,
					 struct sframe_arch_regs *regs)
{
	*regs = SFRAME_X86_DWARF_REGS(from);
}

/* mov $__NR_rt_sigreturn, %rax; syscall */
static inline bool sframe_arch_is_sigreturn(unsigned long pc)
{
	static const u8 sigreturn[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	u8 code[sizeof(sigreturn)];

	return !copy_from_user(code, (const void __user *)pc, sizeof(code)) &&
	       !memcmp(code, sigreturn, sizeof(code));
}

/*
 * Fetch the registers that a signal interrupted.  @sp is the trampoline's
 * stack pointer: the handler's return pops the first word of the signal frame,
 * which leaves the ucontext on top.
 */
static inline bool sframe_arch_signal_regs(unsigned long sp,
					   struct sframe_arch_regs *regs)
{
	const struct ucontext __user *uc = (const void __user *)sp;
	struct sigcontext from;

	if (copy_from_user(&from, &uc->uc_mcontext,
			   offsetofend(struct sigcontext, ip)))
		return false;

	*regs = SFRAME_X86_DWARF_REGS(&from);
	return true;
}

#endif /* _ASM_X86_SFRAME_H */
