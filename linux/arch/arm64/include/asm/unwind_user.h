/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef __ASM_UNWIND_USER_H
#define __ASM_UNWIND_USER_H

#include <asm/ptrace.h>

static inline int unwind_user_word_size(struct pt_regs *regs)
{
	return compat_user_mode(regs) ? sizeof(u32) : sizeof(u64);
}

#endif /* __ASM_UNWIND_USER_H */
