// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lend/sandbox.h"
#include "util/vector.h"

#define NOBODY 65534

static scmp_filter_ctx filter;
static int filter_error = -EINVAL;

static void close_all_but(const int *kept, size_t count)
{
	for (unsigned int from = 0, next = 0; next != UINT_MAX; from = next + 1) {
		next = UINT_MAX;
		for (size_t i = 0; i < count; i++)
			if ((unsigned int)kept[i] >= from)
				next = MIN(next, (unsigned int)kept[i]);
		if (from < next)
			close_range(from, next - 1, 0);
	}
}

pid_t fork_helper(const int *kept, size_t count)
{
	pid_t parent = getpid(), pid = fork();

	if (pid)
		return pid;
	close_all_but(kept, count);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_FAILURE);
	return 0;
}

int reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, flags | O_CLOEXEC);
}

void volunteer_for_oom_killer(void)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	(void)!write(fd, "1000", 4);
	close(fd);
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
bool drop_privileges(uint32_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	const struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { { .effective = kept, .permitted = kept } };

	if (!geteuid() && (prctl(PR_SET_KEEPCAPS, !!kept) || setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
			   setresuid(NOBODY, NOBODY, NOBODY)))
		return false;
	return !syscall(SYS_capset, &header, sets) && !prctl(PR_SET_DUMPABLE, 0);
}

/* Other calls fail rather than kill, since the C library may try one that it can do without. */
void prepare_sandbox(void)
{
	static const int allowed[] = {
		SCMP_SYS(brk), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(read), SCMP_SYS(write), SCMP_SYS(exit_group),
		SCMP_SYS(clock_gettime),
	};
	/* Other kinds of memory would not count against its limit.  On s390x, the arguments are in memory. */
	const struct scmp_arg_cmp is_private = SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_TYPE | MAP_GROWSDOWN, MAP_PRIVATE);
	const unsigned int nr_conditions = seccomp_arch_native() != SCMP_ARCH_S390X;

	filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	filter_error = filter ? 0 : -ENOMEM;
	for (size_t i = 0; !filter_error && i < ARRAY_SIZE(allowed); i++)
		filter_error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	if (!filter_error)
		filter_error = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), nr_conditions, &is_private);
}

static bool filter_calls(void)
{
	errno = -(filter_error ?: seccomp_load(filter));
	return !errno;
}

/* The writers may have gone already. */
static bool hang_on(int lifeline)
{
	return !fcntl(lifeline, F_SETOWN, getpid()) && !fcntl(lifeline, F_SETSIG, SIGKILL) &&
	       !fcntl(lifeline, F_SETFL, O_ASYNC) && !poll(&(struct pollfd){ .fd = lifeline }, 1, 0);
}

bool enter_sandbox(int input, int output, int lifeline, const struct limits *limits, struct problem *problem)
{
	close_all_but((const int[]){ input, output, lifeline }, 3);
	return (hang_on(lifeline) && lower_limit(RLIMIT_DATA, limits->bytes) &&
		lower_limit(RLIMIT_CPU, limits->seconds + 1) && drop_privileges(0) && filter_calls()) ||
	       fail_errno(problem, "cannot confine its parser");
}
