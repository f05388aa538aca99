// SPDX-License-Identifier: GPL-3.0-or-later
/* Programs under seccomp filters that were written before stacktrace_setup existed. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stacktrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"
#include "stored.h"

#define FIRST_UNKNOWN_CALL 600
#define OPT_IN "/proc/sys/kernel/stacktrace_setup_unfiltered"
#define LIBRARY "walk/libtable.so"

static const struct filter {
	const char *name;
	uint32_t verdict;
	bool allows;
	long refusal;		/* What a denied call returns. */
} filters[] = {
	{ "kills the process", SECCOMP_RET_KILL_PROCESS, false, -ENOSYS },
	{ "kills the thread", SECCOMP_RET_KILL_THREAD, false, -ENOSYS },
	{ "traps", SECCOMP_RET_TRAP, false, -ENOSYS },
	{ "traces", SECCOMP_RET_TRACE, false, -ENOSYS },
	{ "notifies", SECCOMP_RET_USER_NOTIF, false, -ENOSYS },
	{ "fakes success", SECCOMP_RET_ERRNO, false, 0 },
	{ "refuses", SECCOMP_RET_ERRNO | EPERM, false, -EPERM },
	{ "logs", SECCOMP_RET_LOG, true, 0 },
	{ "allows", SECCOMP_RET_ALLOW, true, 0 },
}, *filter;

static bool opted_in;

/* Judge the calls that COMPARE so with NUMBER.  Nobody listens, so a notification would hang until the alarm. */
static void install_for(uint16_t compare, uint32_t number)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | compare | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, filter->verdict),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	int listener;

	require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			   &(struct sock_fprog){ ARRAY_SIZE(code), code });
	require(listener >= 0 && dup(listener) >= 0);
	alarm(30);
}

static void install(void)
{
	install_for(BPF_JGE, FIRST_UNKNOWN_CALL);
}

static bool is_allowed(void)
{
	return filter->allows || opted_in;
}

/* main() then exits with whether libc is registered. */
static bool before_exec(void)
{
	install();
	execl("/proc/self/exe", "seccomp", is_allowed() ? "1" : "0", NULL);
	return false;
}

static bool before_dlopen(void)
{
	void *library;

	install();
	errno = 0;
	library = dlopen(LIBRARY, RTLD_NOW);
	return library && !errno && count_registered(LIBRARY) == is_allowed() && !dlclose(library);
}

static bool before_dlclose(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	install();
	return count_registered(LIBRARY) && !dlclose(library) && !count_registered(LIBRARY);
}

static bool before_own_call(void)
{
	struct generated code = generate();

	require(!register_text(&code, 0, TEXT_SIZE));
	install();
	return unregister(code.table) == (is_allowed() ? 0 : filter->refusal) &&
	       find_registered(code.text, NULL) == !is_allowed();
}

/* Run BODY under a tracer that tolerates no seccomp stop, and return its wait status. */
static int supervise(bool (*body)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		require(!ptrace(PTRACE_TRACEME, 0, 0, 0) && !raise(SIGTRAP));
		_exit(!body());
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		require(!ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESECCOMP));
		if (status >> 16)
			kill(child, SIGKILL);
		ptrace(PTRACE_CONT, child, 0, WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status));
	}
	return status;
}

static bool next_number(void)
{
	install();
	return syscall(getauxval(AT_STACKTRACE_SETUP) + 1);
}

static bool same_number_32_bit(void)
{
	long number = getauxval(AT_STACKTRACE_SETUP);

	install();
	__asm__ volatile("int $0x80" : "+a"(number) : : "memory");
	return true;
}

static bool cannot_lend(void)
{
	install();
	return setup(STACKTRACE_OPEN_LENDER, NULL, 0, NULL, 0) == -ENOSYS;
}

static bool cannot_name_table(void)
{
	struct generated text = generate();
	int directory = open("/dev/shm", O_PATH);

	write_stored_table(&text, directory, "secret");
	require(!register_stored(&text, directory, "secret", 0, 1));
	install_for(BPF_JEQ, SYS_openat);
	return register_stored(&text, directory, "secret", 1, 1) == filter->refusal && !register_text(&text, 2, 1) &&
	       !unlinkat(directory, "secret", 0);
}

static void test_filters(const char *mode)
{
	for (filter = filters; filter < filters + ARRAY_SIZE(filters); filter++) {
		check(!supervise(before_exec), "%s, a filter that %s, before exec", mode, filter->name);
		check(!supervise(before_dlopen), "%s, a filter that %s, before dlopen", mode, filter->name);
		check(!supervise(before_dlclose), "%s, a filter that %s, before dlclose", mode, filter->name);
		check(!supervise(cannot_name_table), "%s, a filter that %s at openat, and a stored table", mode, filter->name);
		check(!supervise(before_own_call), "%s, a filter that %s, and the call itself", mode, filter->name);
	}

	filter = filters;
	check(!supervise(cannot_lend), "%s, lending is denied", mode);
	check_equal(WTERMSIG(supervise(next_number)), SIGSYS, "%s, another unknown call still kills", mode);
	check_equal(WTERMSIG(supervise(same_number_32_bit)), SIGSYS, "%s, so does the 32-bit namesake", mode);
	filter = &filters[3];
	check_equal(WTERMSIG(supervise(next_number)), SIGKILL, "%s, and still reaches a tracer", mode);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return count_registered("libc.so") != (size_t)atoi(argv[1]) || !count_registered("ld-linux");

	test_filters("by default");
	write_number(OPT_IN, 1);
	opted_in = true;
	test_filters("opted in");
	write_number(OPT_IN, 0);
	return checks_done();
}
