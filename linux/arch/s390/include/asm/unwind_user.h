/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef _ASM_S390_UNWIND_USER_H
#define _ASM_S390_UNWIND_USER_H

#include <asm/ptrace.h>

static inline int unwind_user_word_size(struct pt_regs *regs)
{
	return sizeof(u64);
}

static inline unsigned long frame_pointer(const struct pt_regs *regs)
{
	return regs->gprs[11];
}

#endif /* _ASM_S390_UNWIND_USER_H */
