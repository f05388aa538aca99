/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Recognize the code in which a thread is born. */
#ifndef ARCH_CLONE_H
#define ARCH_CLONE_H

#include "arch/arch.h"

/* Does CODE, which need not begin with an instruction, make the system call clone or clone3? */
bool calls_clone(const struct arch *arch, const struct code *code);

#endif
