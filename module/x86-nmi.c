// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Find a task's user registers when an NMI has landed in entry code.
 *
 * Until that code has saved them, task_pt_regs() has those of the previous entry.  The
 * patched kernel's arch/x86/kernel/sframe_nmi.c knows the place by labels, which a module
 * cannot name.  This goes by how much has been pushed on which stack.
 */
#include <linux/sched/task_stack.h>
#include <linux/sframe_host.h>
#include <asm/cpu_entry_area.h>
#include <asm/msr.h>
#include <asm/sframe.h>

#include "module.h"

/* What the NMI's entry code keeps above its struct pt_regs: two frames and two words. */
#define NMI_STACK_WORDS		12

/* After "endbr64; swapgs", the next instruction puts the user's stack pointer aside. */
#define SP_SAVED_AFTER		7

/* More than the 32-bit entry has of code on the user's stack. */
#define COMPAT_GAP_SIZE		64

/* The 64-bit system call's entry code, up to its call of C; and the start of the 32-bit one's. */
static unsigned long syscall_start, syscall_end, compat_start;

/* This has to run within a 64-bit system call, or else it finds nothing. */
void __init sframe_find_entry_code(void)
{
	if (cpu_feature_enabled(X86_FEATURE_FRED) || cpu_feature_enabled(X86_FEATURE_XENPV))
		return;
	syscall_start = __rdmsr(MSR_LSTAR);
	compat_start = __rdmsr(MSR_CSTAR);
	syscall_end = ((unsigned long *)task_pt_regs(current))[-1];
	if (syscall_end - syscall_start > PAGE_SIZE)
		syscall_end = 0;
}

/* An NMI of user code moves to the task's stack, and a breakpoint's handler has no other. */
static const struct pt_regs *interrupted_kernel_regs(void)
{
	unsigned long *top = (void *)this_cpu_read(cpu_tss_rw.x86_tss.ist[IST_INDEX_NMI]);
	const struct pt_regs *nmi = (struct pt_regs *)(top - NMI_STACK_WORDS) - 1;

	return syscall_end && (unsigned long)nmi - current_stack_pointer < EXCEPTION_STKSZ &&
	       nmi->cs == __KERNEL_CS && nmi->orig_ax == -1 ? nmi : NULL;
}

static void take_regs(struct sframe_arch_regs *regs, const struct pt_regs *from, u64 pc, u64 sp)
{
	*regs = SFRAME_ARCH_TASK_REGS(from);
	regs->pc = pc;
	regs->dwarf[SFRAME_ARCH_SP] = sp;
}

/* Registers are cleared only once the last has been pushed. */
static void regs_in_syscall_entry(struct sframe_arch_regs *regs, const struct pt_regs *nmi)
{
	if (nmi->ip - syscall_start <= SP_SAVED_AFTER)
		take_regs(regs, nmi, nmi->cx, nmi->sp);
	else if ((unsigned long)task_pt_regs(current) - nmi->sp >= THREAD_SIZE)
		take_regs(regs, nmi, nmi->cx, this_cpu_read(cpu_tss_rw.x86_tss.sp2));
}

/*
 * An interrupt begins with a frame of the hardware's on the entry stack, and the way back
 * by "iret" ends with one.  Any other way back pushes less there.  But the user chooses the
 * stack pointer that "sysret" and the 32-bit entry run on, and must not get another's frame.
 */
static void regs_on_entry_stack(struct sframe_arch_regs *regs, const struct pt_regs *nmi)
{
	const struct entry_stack *stack = cpu_entry_stack(smp_processor_id());
	const struct pt_regs *saved = (const struct pt_regs *)(stack + 1) - 1;

	if (nmi->sp < (unsigned long)stack || nmi->sp > (unsigned long)&saved->ip ||
	    nmi->sp == task_pt_regs(current)->sp || nmi->ip - compat_start < COMPAT_GAP_SIZE)
		return;
	take_regs(regs, nmi->sp > (unsigned long)saved ? nmi : saved, saved->ip, saved->sp);
}

/* @regs are from task_pt_regs(), and are replaced if those are stale. */
void sframe_arch_regs_in_nmi(struct sframe_arch_regs *regs)
{
	const struct pt_regs *nmi = interrupted_kernel_regs();

	if (nmi && nmi->ip >= syscall_start && nmi->ip < syscall_end)
		regs_in_syscall_entry(regs, nmi);
	else if (nmi)
		regs_on_entry_stack(regs, nmi);
}
