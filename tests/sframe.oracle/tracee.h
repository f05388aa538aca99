/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Look at a stopped thread, and at the x86-64 instruction that it will run next. */
#ifndef TRACEE_H
#define TRACEE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

struct instruction {
	enum { PLAIN, CALL, RETURN, INDIRECT_JUMP, BRANCH, SIGRETURN } effect;
	uint64_t target, next;	/* Where a BRANCH can go. */
};

struct instruction decode(pid_t thread, const struct user_regs_struct *regs);
uint64_t peek(pid_t thread, uint64_t addr);
uint64_t auxiliary_value(pid_t thread, uint64_t type);

/* Does the line of /proc/PID/maps for ADDR contain NAME? */
bool is_mapped_as(pid_t thread, uint64_t addr, const char *name);

/* Where a thread that REGS describe goes on after a handler with SA_RESTART. */
uint64_t resume_address(const struct user_regs_struct *regs);

/* Trap before the instruction at either address, or at none if they are 0. */
void set_breakpoints(pid_t thread, uint64_t first, uint64_t second);

#endif
