// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lend/sandbox.h"
#include "util/vector.h"

#define NOBODY 65534

void close_all_but(int first, int second)
{
	int low = MIN(first, second), high = MAX(first, second);

	if (low)
		close_range(0, low - 1, 0);
	if (low + 1 < high)
		close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0U, 0);
}

static bool lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return false;
	limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_max);
	return !setrlimit(resource, &limit);
}

/* A lender that is not root has capabilities, and no other user to become. */
static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (!geteuid() && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
			   setresuid(NOBODY, NOBODY, NOBODY)))
		return false;
	return !syscall(SYS_capset, &header, none) && !prctl(PR_SET_DUMPABLE, 0);
}

/* Other calls fail rather than kill, since the C library may try one that it can do without. */
static bool filter_calls(void)
{
	static const int allowed[] = {
		SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(write), SCMP_SYS(exit_group),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int error = filter ? 0 : -ENOMEM;

	for (size_t i = 0; !error && i < ARRAY_SIZE(allowed); i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	error = error ?: seccomp_load(filter);
	seccomp_release(filter);
	errno = -error;
	return !error;
}

bool enter_sandbox(int output, const struct limits *limits, struct problem *problem)
{
	pid_t parent = getppid();

	close_all_but(output, output);

	/* A change of user forgets the signal, so it is asked for afterwards. */
	return (lower_limit(RLIMIT_AS, limits->bytes) && lower_limit(RLIMIT_FSIZE, limits->bytes) &&
		lower_limit(RLIMIT_CPU, limits->seconds + 1) && drop_privileges() &&
		!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent && filter_calls()) ||
	       fail_errno(problem, "cannot confine its parser");
}
