/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Know a signal trampoline by its instructions. */
#ifndef SIGRETURN_H
#define SIGRETURN_H

#include "object.h"

/*
 * Is the code from START to END nothing but a call of sigreturn?  Only then does
 * the kernel's signal frame say where its caller is.  CFI cannot tell: runtimes
 * also mark functions that switch stacks as signal frames, to please debuggers.
 */
bool is_signal_trampoline(const struct object *object, u64 start, u64 end);

#endif
