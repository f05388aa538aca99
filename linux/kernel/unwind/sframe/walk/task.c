// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Answer the walker's questions about the current task.  All of this is safe in NMI.
 */
#include <linux/auxvec.h>
#include <linux/mm.h>
#include <linux/sframe_host.h>

#include "walk.h"

/* prctl() can rewrite the vector meanwhile, so do not count on its end mark. */
unsigned long sframe_entry_point(void)
{
	const unsigned long *auxv = current->mm->saved_auxv;

	for (unsigned int i = 0; i + 1 < AT_VECTOR_SIZE; i += 2)
		if (READ_ONCE(auxv[i]) == AT_ENTRY)
			return READ_ONCE(auxv[i + 1]);
	return 0;
}

#ifdef CONFIG_UPROBES
/*
 * Only the task itself changes its list.  The calls that longjmp() abandoned
 * stay on it for a while, so go by position on the stack, and not by order.
 */
static unsigned long hijacked_return_address(unsigned long trampoline, unsigned long sp)
{
	unsigned long sp_at_entry = sp - SFRAME_ARCH_CALL_SIZE;
	const struct return_instance *ri, *nearest = NULL;

	for (ri = current->utask->return_instances; ri; ri = ri->next)
		if (ri->stack >= sp_at_entry && (!nearest || ri->stack < nearest->stack))
			nearest = ri;
	return nearest ? nearest->orig_ret_vaddr : trampoline;
}

/* Where a frame at @pc, with its stack pointer at @sp, would be without uprobes. */
unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	const struct uprobe_task *utask = current->utask;

	if (utask->active_uprobe && pc == utask->xol_vaddr)
		return utask->vaddr;
	if (sframe_is_uretprobe_trampoline(pc))
		return hijacked_return_address(pc, sp);
	return pc;
}
#else
unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	return pc;
}
#endif
