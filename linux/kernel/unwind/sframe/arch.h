/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the walker needs of an architecture.  <asm/sframe.h> must define:
 *
 * SFRAME_ARCH_ABI               the one that its tables must have
 * SFRAME_ARCH_SP, SFRAME_ARCH_FP the DWARF numbers of the stack pointer and the frame pointer
 * SFRAME_ARCH_CALL_SIZE         how far a call moves the stack pointer
 * SFRAME_ARCH_FUNCTION_ALIGN    where compilers put functions, unless they save space
 * SFRAME_ARCH_ENTRY_SIZE        no more than _start has of code
 * struct sframe_arch_regs       @pc, and @dwarf[SFRAME_ARCH_NR_REGS] by DWARF number
 * SFRAME_ARCH_TASK_REGS()       the same, from the current task's struct pt_regs
 * sframe_arch_vdso()            the kernel's copy of the vDSO, its size, and where the task has it
 * sframe_arch_is_sigreturn()    is this address in a signal trampoline?
 * sframe_arch_signal_regs()     the registers in the signal frame of a trampoline's frame
 * sframe_arch_may_be_sigreturn() false only if code that begins with this word is in none
 * sframe_arch_ends_in_call()    could the word before this address end in a call?
 * sframe_arch_is_clone_child()  has a new thread yet to leave its parent's code?
 * sframe_arch_is_first_frame()  is a frame _start's, by its distance from exec's stack pointer?
 * sframe_arch_guess_rule()      the rule for code that has none, if there can be one
 * sframe_arch_follow_guess()    apply the usual such rule within a window
 *
 * The rest is optional.
 */
#ifndef _SFRAME_ARCH_H
#define _SFRAME_ARCH_H

#include <asm/sframe.h>

/* As in &struct sframe_abi, for where they have to be constants. */
#ifndef SFRAME_ARCH_SP_BIAS
#define SFRAME_ARCH_SP_BIAS		0
#define SFRAME_ARCH_CFA_SCALE		1
#endif

/* A guess gives only a lower bound for the caller's stack pointer. */
#ifndef SFRAME_ARCH_GUESS_LOSES_SP
#define SFRAME_ARCH_GUESS_LOSES_SP	false
#endif

/* A guess does not give the caller's frame pointer. */
#ifndef SFRAME_ARCH_GUESS_LOSES_FP
#define SFRAME_ARCH_GUESS_LOSES_FP	false
#endif

/* If not 0, how far a task in a system call is past the instruction that has made it. */
#ifndef SFRAME_ARCH_SYSCALL_SIZE
#define SFRAME_ARCH_SYSCALL_SIZE	0
#endif

/* In any context: would a user access read the current task's memory? */
#ifndef sframe_arch_uaccess_okay
#define sframe_arch_uaccess_okay()	nmi_uaccess_okay()
#endif

/* Put @regs right, if an NMI has come before the task's struct pt_regs was written. */
#ifndef sframe_arch_regs_in_nmi
static inline void sframe_arch_regs_in_nmi(struct sframe_arch_regs *regs)
{
}
#endif

/* Those registers that the fast path needs, where it costs much to get all. */
#ifndef SFRAME_ARCH_GENERAL_REGS
#define SFRAME_ARCH_GENERAL_REGS	SFRAME_ARCH_TASK_REGS
#endif

/* The link register, if there is one; but 0 if the thread may be new, and still in clone(). */
#ifndef sframe_arch_link
#define sframe_arch_link(regs)		0
#endif

/* The current task's thread pointer, or 0. */
#ifndef sframe_arch_thread_pointer
#define sframe_arch_thread_pointer()	0
#endif

/* Remove whatever a saved return address holds besides the address. */
#ifndef sframe_arch_strip
#define sframe_arch_strip(ra)		(ra)
#endif

/* If the parent in clone() has no rule at @pc, an address whose rule holds for it. */
#ifndef sframe_arch_before_clone
static inline u64 sframe_arch_before_clone(struct sframe_memory *memory, u64 pc)
{
	return 0;
}
#endif

/* If @regs are in a trampoline of uprobes that moves the stack, make them the program's. */
#ifndef sframe_arch_leave_uprobe
static inline void sframe_arch_leave_uprobe(struct sframe_memory *memory,
					    struct sframe_arch_regs *regs, bool probed)
{
}

/* False if that does nothing at @pc, in a task that has hit no uprobe. */
static inline bool sframe_arch_may_be_in_uprobe(u64 pc)
{
	return false;
}
#endif

#endif /* _SFRAME_ARCH_H */
