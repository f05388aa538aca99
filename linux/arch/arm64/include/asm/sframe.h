/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the SFrame walker has to know about arm64; see kernel/unwind/sframe/arch.h.
 */
#ifndef __ASM_SFRAME_H
#define __ASM_SFRAME_H

#include <linux/sframe_rule.h>
#include <asm/compiler.h>

#ifdef __AARCH64EB__
#define SFRAME_ARCH_ABI			SFRAME_ABI_AARCH64_BE
#else
#define SFRAME_ARCH_ABI			SFRAME_ABI_AARCH64_LE
#endif

#define SFRAME_ARCH_NR_REGS		32
#define SFRAME_ARCH_SP			31
#define SFRAME_ARCH_FP			29
#define SFRAME_ARCH_CALL_SIZE		0
#define SFRAME_ARCH_SYSCALL_SIZE	4
#define SFRAME_ARCH_FUNCTION_ALIGN	16
#define SFRAME_ARCH_ENTRY_SIZE		64

/* A function can put its frame record anywhere in its frame. */
#define SFRAME_ARCH_GUESS_LOSES_SP	true

#define SFRAME_ARM64_MOV_X8(value)	(0xd2800008 | (value) << 5)
#define SFRAME_ARM64_SVC		0xd4000001
#define SFRAME_ARM64_CMP_X0_ZERO	0xf100001f
#define SFRAME_ARM64_NR_SIGRETURN	139
#define SFRAME_ARM64_NR_CLONE		220
#define SFRAME_ARM64_NR_CLONE3		435

/* In struct rt_sigframe: x0, the first extension, and the size unless SVE or SME make it grow. */
#define SFRAME_ARM64_SIGNAL_REGS	312
#define SFRAME_ARM64_SIGNAL_FPSIMD	592
#define SFRAME_ARM64_SIGNAL_SIZE	4688
#define SFRAME_ARM64_FPSIMD_MAGIC	0x46508001

/* As in struct user_pt_regs and struct sigcontext: x0 to x30, sp and pc. */
struct sframe_arch_regs {
	u64	dwarf[SFRAME_ARCH_NR_REGS];
	u64	pc;
};

#define SFRAME_ARCH_TASK_REGS(pt_regs)	(*(struct sframe_arch_regs *)&(pt_regs)->user_regs)

#ifdef __KERNEL__
#include <asm/mmu_context.h>
#include <asm/vdso.h>

#ifndef MODULE
static inline const void *sframe_arch_vdso(unsigned long *base, size_t *size)
{
	*base = (unsigned long)READ_ONCE(current->mm->context.vdso);
	*size = vdso_end - vdso_start;
	return vdso_start;
}
#endif

/* In a context switch, the next task's page tables go in before it is current. */
static inline bool sframe_arm64_mm_is_live(void)
{
	const u64 not_address = TTBRx_EL1_ASID_MASK | TTBRx_EL1_CnP;

	return system_uses_ttbr0_pan() ||
	       (read_sysreg(ttbr0_el1) & ~not_address) ==
	       phys_to_ttbr(virt_to_phys(current->mm->pgd));
}

#define sframe_arch_uaccess_okay	sframe_arm64_mm_is_live
#define sframe_arch_thread_pointer()	read_sysreg(tpidr_el0)
#endif

/* The code lies in the same bits with either key. */
#define sframe_arch_strip(ra)		ptrauth_strip_user_insn_pac(ra)

/* Are there these two instructions at @addr? */
static inline bool sframe_arm64_has_pair(struct sframe_memory *memory, u64 addr, u32 first,
					 u32 second)
{
	u8 code[8];

	return sframe_read(memory, addr, code, sizeof(code)) &&
	       get_unaligned_le32(code) == first && get_unaligned_le32(code + 4) == second;
}

static inline bool sframe_arch_is_sigreturn(struct sframe_memory *memory, u64 pc,
					    bool interrupted)
{
	const u32 mov = SFRAME_ARM64_MOV_X8(SFRAME_ARM64_NR_SIGRETURN);

	return sframe_arm64_has_pair(memory, pc, mov, SFRAME_ARM64_SVC) ||
	       (interrupted && sframe_arm64_has_pair(memory, pc - 4, mov, SFRAME_ARM64_SVC));
}

/* Of the two instructions in @code, return number @nr. */
static __always_inline u32 sframe_arm64_instruction(u64 code, unsigned int nr)
{
	return get_unaligned_le32((const u8 *)&code + 4 * nr);
}

static __always_inline bool sframe_arch_may_be_sigreturn(u64 code)
{
	u32 first = sframe_arm64_instruction(code, 0);

	return first == SFRAME_ARM64_MOV_X8(SFRAME_ARM64_NR_SIGRETURN) || first == SFRAME_ARM64_SVC;
}

/*
 * The signal frame is on top of the trampoline's stack.  If the handler had no
 * table, that is not known; but the frame pointer is at a record just above the
 * signal frame, whose two words are also among the saved registers.
 *
 * The magic number tells if sigreturn has already moved the stack pointer.
 */
static inline bool sframe_arch_signal_regs(struct sframe_memory *memory,
					   const struct sframe_frame *frame,
					   struct sframe_arch_regs *regs)
{
	u64 start = frame->sp_is_bound ? frame->fp - SFRAME_ARM64_SIGNAL_SIZE : frame->sp;
	u64 record[2];
	u32 magic;

	if (!sframe_read(memory, start + SFRAME_ARM64_SIGNAL_FPSIMD, &magic, sizeof(magic)) ||
	    magic != SFRAME_ARM64_FPSIMD_MAGIC ||
	    !sframe_read(memory, start + SFRAME_ARM64_SIGNAL_REGS, regs, sizeof(*regs)))
		return false;
	return !frame->sp_is_bound ||
	       (sframe_read(memory, frame->fp, record, sizeof(record)) &&
		!memcmp(record, &regs->dwarf[SFRAME_ARCH_FP], sizeof(record)));
}

/* bl, or blr with or without authentication. */
static __always_inline bool sframe_arch_ends_in_call(u64 pc, u64 code)
{
	u32 last = sframe_arm64_instruction(code, 1);

	return !(pc % sizeof(last)) &&
	       ((last & 0xfc000000) == 0x94000000 || (last & 0xfeff0000) == 0xd63f0000);
}

static __always_inline bool sframe_arm64_may_be_child(const struct sframe_arch_regs *regs)
{
	u64 nr = regs->dwarf[8];

	return !regs->dwarf[0] && (nr == SFRAME_ARM64_NR_CLONE || nr == SFRAME_ARM64_NR_CLONE3);
}

static __always_inline u64 sframe_arch_link(const struct sframe_arch_regs *regs)
{
	return sframe_arm64_may_be_child(regs) ? 0 : regs->dwarf[30];
}

#define sframe_arch_link sframe_arch_link

/* In the C library's clone(), both compare the result and branch under the parent's rule. */
static inline bool sframe_arch_is_clone_child(struct sframe_memory *memory,
					      const struct sframe_arch_regs *regs)
{
	if (!sframe_arm64_may_be_child(regs))
		return false;
	for (u64 svc = regs->pc - 8; svc != regs->pc; svc += 4)
		if (sframe_arm64_has_pair(memory, svc, SFRAME_ARM64_SVC, SFRAME_ARM64_CMP_X0_ZERO))
			return true;
	return false;
}

/* _start takes no stack; but nor has a function that it has only just called. */
static __always_inline bool sframe_arch_is_first_frame(u64 size, bool interrupted)
{
	return !size && !interrupted;
}

/* The link register can be stale, so a leaf's caller is skipped. */
static inline bool sframe_arch_guess_rule(struct sframe_memory *memory,
					  const struct sframe_frame *frame, bool probed,
					  struct sframe_rule *rule)
{
	*rule = sframe_frame_record_rule(SFRAME_ARCH_FP);
	return true;
}

#define sframe_arch_follow_guess	sframe_follow_frame_record

#endif /* __ASM_SFRAME_H */
