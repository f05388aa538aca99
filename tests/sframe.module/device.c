// SPDX-License-Identifier: GPL-3.0-or-later
/* What only the module's device has: its errors, its rights over other processes, and the vDSO's file. */
#include <inttypes.h>
#include <linux/sframe_device.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "check.h"
#include "loan.h"

#define USER 1000

static struct generated code;
static pid_t of_root, of_user, undumpable;

static long ask(unsigned long request, void *argument)
{
	long result = sframe_ask_device(request, argument);

	return result < 0 ? -errno : result;
}

static long find_in(pid_t pid)
{
	struct sframe_lent_text text = { .pid = pid };

	return ask(SFRAME_IOC_FIND_LENT, &text) ?: text.start != (uintptr_t)code.text;
}

static bool become(uid_t user, bool is_dumpable)
{
	return !setgid(user) && !setuid(user) && !prctl(PR_SET_DUMPABLE, is_dumpable);
}

static pid_t start_as(uid_t user, bool is_dumpable)
{
	pid_t child = fork();

	if (!child)
		_exit(become(user, is_dumpable) && raise(SIGSTOP));
	require(waitpid(child, NULL, WUNTRACED) == child);
	return child;
}

static bool user_sees_only_own(void)
{
	return become(USER, true) && !find_in(of_user) && find_in(of_root) == -EACCES && find_in(undumpable) == -EACCES;
}

/* There root's number names a process of the user's. */
static bool other_proc_gives_no_right(void)
{
	char from[32], to[32];

	snprintf(from, sizeof(from), "/proc/%d", of_user);
	snprintf(to, sizeof(to), "/proc/%d", of_root);
	return !unshare(CLONE_NEWNS) && !mount(from, to, NULL, MS_BIND, NULL) && become(USER, true) &&
	       find_in(of_root) == -EACCES;
}

static void test_rights(void)
{
	of_root = start_as(0, true);
	of_user = start_as(USER, true);
	undumpable = start_as(USER, false);
	check(!find_in(of_root) && !find_in(of_user) && !find_in(undumpable), "root sees what is lent for any process");
	check(in_child(user_sees_only_own), "a user sees that only where /proc would show it");
	check(in_child(other_proc_gives_no_right), "whatever is mounted there");
	kill(of_root, SIGKILL);
	kill(of_user, SIGKILL);
	kill(undumpable, SIGKILL);
}

static void test_vdso(int lender)
{
	struct stacktrace_mapping mapping = { .pid = getpid() };
	FILE *maps = fopen("/proc/self/maps", "r");
	static char line[512], bytes[1 << 17];
	int file;

	require(maps);
	while (fgets(line, sizeof(line), maps) && !strstr(line, "[vdso]"))
		;
	mapping.start = getauxval(AT_SYSINFO_EHDR);
	require(sscanf(line, "%*x-%" SCNx64, (uint64_t *)&mapping.end) == 1);
	check_equal(begin_mapped_loan(lender, &mapping), 0, "the vDSO can have a loan");

	snprintf(line, sizeof(line), "/proc/self/fd/%d", mapping.fd);
	file = open(line, O_RDONLY);
	check(read(file, bytes, sizeof(bytes)) == (ssize_t)(mapping.end - mapping.start) &&
	      !memcmp(bytes, (void *)mapping.start, mapping.end - mapping.start), "whose file has its bytes");
	check(open(line, O_RDWR) < 0, "and cannot be written");
}

int main(void)
{
	int file = write_text(memfd_create("text", 0)), lender = open_lender();

	code = map_text(file);
	check_equal(ask(_IO(0xbe, 0), NULL), -ENOTTY, "ENOTTY: another request");
	check(ask(SFRAME_IOC_CALL, NULL) == -EFAULT && ask(SFRAME_IOC_FIND_LENT, NULL) == -EFAULT, "EFAULT: no structure");
	check_equal(register_text(&code, 0, TEXT_SIZE), -EINVAL, "EINVAL: an op that does not lend");
	check_equal(ask(SFRAME_IOC_FIND_LENT, &(struct sframe_lent_text){ getpid(), 1 }), -EINVAL, "EINVAL: a flag");
	check_equal(find_in(0x3fffffff), -ESRCH, "ESRCH: no such thread");
	check_equal(find_in(getpid()), -ENOENT, "ENOENT: nothing is lent");

	require(!lend(lender, file));
	test_rights();
	test_vdso(lender);
	return checks_done();
}
