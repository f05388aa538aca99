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
#include <linux/fcntl.h>
#include <linux/seccomp.h>
#include <asm/unistd.h>

#include "registry.h"

static bool allows(u32 verdict)
{
	u32 action = verdict & SECCOMP_RET_ACTION_FULL;

	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

/* Naming a stored table has the kernel read a file, which takes the right to open one. */
static u32 judge_as_open(const struct seccomp_data *call, sframe_filter_fn *filters)
{
	const struct seccomp_data open = {
		.nr			= __NR_openat,
		.arch			= call->arch,
		.instruction_pointer	= call->instruction_pointer,
		.args			= { call->args[4], 0, O_RDONLY | O_CLOEXEC },
	};
	struct seccomp_filter *match;

	return filters(&open, &match);
}

/* Given the @verdict of the task's @filters on its system @call, return the one to apply. */
u32 sframe_seccomp_verdict(const struct seccomp_data *call, u32 verdict, sframe_filter_fn *filters)
{
	const int op = call->args[0];

	if (likely(call->nr != __NR_stacktrace_setup) || in_compat_syscall())
		return verdict;
	if (allows(verdict) && op == STACKTRACE_HOLD_SFRAME_BATCH) {
		u32 on_open = judge_as_open(call, filters);

		verdict = allows(on_open) ? verdict : on_open;
	}
	if (allows(verdict))
		return verdict;

	/* Whatever the sysctl says, a sandbox gets only the ops that act on its own memory. */
	if (READ_ONCE(sysctl_stacktrace_setup_unfiltered) &&
	    op <= STACKTRACE_UNREGISTER_SFRAME_BATCH)
		return SECCOMP_RET_ALLOW;
	if ((verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO)
		return verdict;
	return SECCOMP_RET_ERRNO | ENOSYS;
}
