/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef _ASM_X86_SFRAME_NMI_H
#define _ASM_X86_SFRAME_NMI_H

#include <linux/percpu-defs.h>

struct pt_regs;

/* Labels in entry_64.S. */
extern const char entry_SYSCALL_64_sp_saved[], entry_SYSCALL_64_after_hwframe[],
	syscall_return_via_sysret[], swapgs_restore_regs_and_return_to_usermode[],
	native_irq_return_iret[];

DECLARE_PER_CPU(struct pt_regs *, sframe_nmi_regs);

/* Tell walks what the NMI has interrupted, or with NULL that it is over. */
static __always_inline void sframe_set_nmi_regs(struct pt_regs *regs)
{
	if (IS_ENABLED(CONFIG_STACKTRACE_SETUP))
		this_cpu_write(sframe_nmi_regs, regs);
}

#endif /* _ASM_X86_SFRAME_NMI_H */
