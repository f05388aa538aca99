// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Keep seccomp filters that predate stacktrace_setup() from breaking programs.
 *
 * The loader makes the call in every program, which cannot know of it and whose
 * filter therefore cannot allow it.  A verdict that would kill the program, or
 * hand it to a signal handler or supervisor that does not expect the call,
 * becomes a plain refusal.  The loader does not mind one.
 */
#include <linux/compat.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/seccomp.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "internal.h"

int sysctl_stacktrace_setup_unfiltered __read_mostly;

/* Whatever the sysctl says, a sandbox gets only the ops that act on its own address space. */
static bool is_exempt(void)
{
	unsigned long args[6];

	syscall_get_arguments(current, current_pt_regs(), args);
	return READ_ONCE(sysctl_stacktrace_setup_unfiltered) &&
	       (int)args[0] <= STACKTRACE_UNREGISTER_SFRAME_BATCH;
}

/* Given the filters' @verdict on the current system call @nr, return the one to apply. */
u32 sframe_seccomp_verdict(int nr, u32 verdict)
{
	u32 action = verdict & SECCOMP_RET_ACTION_FULL;

	if (likely(nr != __NR_stacktrace_setup) || in_compat_syscall())
		return verdict;
	if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
		return verdict;
	if (is_exempt())
		return SECCOMP_RET_ALLOW;
	return action == SECCOMP_RET_ERRNO ? verdict : SECCOMP_RET_ERRNO | ENOSYS;
}
