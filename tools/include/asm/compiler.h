/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for arm64's header of this name, so that the walker compiles in user space. */
#ifndef __ASM_COMPILER_H
#define __ASM_COMPILER_H

#define ptrauth_strip_user_insn_pac(ra) ((unsigned long)__builtin_aarch64_xpaclri((void *)(ra)))

#endif /* __ASM_COMPILER_H */
