// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Find a task's user registers when an NMI has landed in entry code.
 *
 * Until that code has saved them, task_pt_regs() has those of the previous entry,
 * and the real ones are partly still in the processor.  On the way out,
 * task_pt_regs() stays right to the end.
 */
#include <linux/percpu.h>
#include <linux/sched/task_stack.h>
#include <asm/cpu_entry_area.h>
#include <asm/proto.h>
#include <asm/sframe.h>
#include <asm/sframe_nmi.h>

DEFINE_PER_CPU(struct pt_regs *, sframe_nmi_regs);

static bool is_before(const struct pt_regs *nmi, const void *label)
{
	return nmi->ip < (unsigned long)label;
}

static bool is_between(const struct pt_regs *nmi, const void *start, const void *end)
{
	return !is_before(nmi, start) && is_before(nmi, end);
}

static void take_live_regs(struct sframe_arch_regs *regs, const struct pt_regs *nmi, u64 pc, u64 sp)
{
	*regs = SFRAME_ARCH_TASK_REGS(nmi);
	regs->pc = pc;
	regs->dwarf[SFRAME_ARCH_SP] = sp;
}

/* Registers are cleared only once the last has been pushed. */
static void regs_in_syscall_entry(struct sframe_arch_regs *regs, const struct pt_regs *nmi)
{
	const struct pt_regs *saved = task_pt_regs(current);

	if (is_before(nmi, entry_SYSCALL_64_sp_saved))
		take_live_regs(regs, nmi, nmi->cx, nmi->sp);
	else if (is_before(nmi, entry_SYSCALL_64_after_hwframe))
		take_live_regs(regs, nmi, nmi->cx, this_cpu_read(cpu_tss_rw.x86_tss.sp2));
	else if (nmi->sp > (unsigned long)saved)
		take_live_regs(regs, nmi, saved->ip, saved->sp);
}

/* These run on the entry stack, or on one that the user chose, with no frame of the hardware's. */
static bool is_no_interrupt_entry(struct pt_regs *nmi)
{
	return is_between(nmi, entry_SYSCALL_64, entry_SYSRETQ_end) || ip_within_syscall_gap(nmi) ||
#ifdef CONFIG_IA32_EMULATION
	       is_between(nmi, entry_SYSENTER_compat, __end_entry_SYSENTER_compat) ||
#endif
	       is_between(nmi, swapgs_restore_regs_and_return_to_usermode,
			  native_irq_return_iret + 1);
}

/* An interrupt or an exception saves the registers on the entry stack first. */
static void regs_in_interrupt_entry(struct sframe_arch_regs *regs, struct pt_regs *nmi)
{
	struct entry_stack *stack = cpu_entry_stack(smp_processor_id());
	const struct pt_regs *saved = (struct pt_regs *)(stack + 1) - 1;

	if (nmi->sp - (unsigned long)stack >= sizeof(*stack) || is_no_interrupt_entry(nmi))
		return;
	if (nmi->sp > (unsigned long)saved)
		take_live_regs(regs, nmi, saved->ip, saved->sp);
	else
		*regs = SFRAME_ARCH_TASK_REGS(saved);
}

/* @regs are from task_pt_regs(), and are replaced if those are stale. */
void sframe_x86_regs_in_entry_code(struct sframe_arch_regs *regs)
{
	struct pt_regs *nmi = this_cpu_read(sframe_nmi_regs);

	if (!nmi || user_mode(nmi))
		return;
	if (is_between(nmi, entry_SYSCALL_64, syscall_return_via_sysret))
		regs_in_syscall_entry(regs, nmi);
	else
		regs_in_interrupt_entry(regs, nmi);
}
