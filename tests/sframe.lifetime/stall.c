// SPDX-License-Identifier: GPL-3.0-or-later
/* A page behind a userfaultfd that never answers holds up the thread that reads it, and nothing else. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stacktrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"
#include "stack.h"

#define PATIENCE_MS 30000

static struct generated code;
static int faults, stalled[2];

static bool is_readable(int fd)
{
	struct pollfd wanted = { fd, POLLIN, 0 };

	return poll(&wanted, 1, PATIENCE_MS) == 1 && wanted.revents & POLLIN;
}

static void withhold(void *page)
{
	struct uffdio_register range = { { (uintptr_t)page, PAGE }, UFFDIO_REGISTER_MODE_MISSING };

	require(!madvise(page, PAGE, MADV_DONTNEED) && !ioctl(faults, UFFDIO_REGISTER, &range));
}

static void withhold_table(void)
{
	faults = syscall(SYS_userfaultfd, O_NONBLOCK);
	require(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	withhold(code.table);
}

static void tell_parent(void)
{
	require(write(stalled[1], "", 1) == 1);
	pause();
}

/* All this needs the mmap lock or the registry. */
static void *go_on_meanwhile(void *unused)
{
	struct generated other;

	require(is_readable(faults));
	other = generate();
	require(!register_text(&other, 0, TEXT_SIZE) && !unregister(other.table) && count_registered(""));
	tell_parent();
	return unused;
}

static void walk_with_table(void)
{
	require(!register_unread(code.table, PAGE, code.text, TEXT_SIZE));
	walk_from(&code);
}

/* Only rules lead a walk to wait, so take a page out of the middle of real frames. */
static __attribute__((noipa)) void descend(uint8_t *top)
{
	uint8_t here[2048];

	top = top ?: here;
	if ((size_t)(top - here) < 3 * PAGE) {
		descend(top);
	} else {
		withhold(top - (uintptr_t)top % PAGE - PAGE);
		capture_walk();
	}
	__asm__ volatile("" : : "r"(here));
}

static void walk_on_stack(void)
{
	descend(NULL);
}

static void register_table(void)
{
	register_text(&code, 0, TEXT_SIZE);
}

static void submit_batch(void)
{
	setup(STACKTRACE_REGISTER_SFRAME_BATCH, code.table, 1, (void *)sizeof(struct stacktrace_sframe), 0);
}

/* The walk is asked for by the delivery of SIGKILL itself. */
static void walk_when_killed(void)
{
	require(!register_unread(code.table, PAGE, code.text, TEXT_SIZE));
	open_walks(0, "signal/signal_deliver");
	call_generated(&code, tell_parent);
}

static void leave(void)
{
	_exit(0);
}

/* The stop for its tracer runs the walk before the kernel counts the task as exiting. */
static void test_exit(void)
{
	pid_t child = fork();
	int exited = syscall(SYS_pidfd_open, child, 0), status = 0;

	if (!child) {
		withhold_table();
		require(!register_unread(code.table, PAGE, code.text, TEXT_SIZE));
		open_walks(0, "syscalls/sys_enter_exit_group");
		require(!ptrace(PTRACE_TRACEME, 0, 0, 0) && !raise(SIGSTOP));
		call_generated(&code, leave);
	}
	require(waitpid(child, NULL, 0) == child && !ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACEEXIT) &&
		!ptrace(PTRACE_CONT, child, 0, 0));
	for (int waited = 0; waited < PATIENCE_MS && !waitpid(child, &status, WNOHANG); waited += 10)
		usleep(10000);
	check(status >> 16 == PTRACE_EVENT_EXIT && !ptrace(PTRACE_CONT, child, 0, 0) && is_readable(exited),
	      "a table in an exiting task's walk does not hold it up");
}

static bool can_read_registry(pid_t child)
{
	char path[64];
	FILE *file;
	bool ok;

	snprintf(path, sizeof(path), "/proc/%d/sframe", child);
	file = fopen(path, "r");
	ok = file && fgetc(file) != EOF;
	if (file)
		fclose(file);
	return ok;
}

static void test(void (*stall)(void), const char *name)
{
	pthread_t thread;
	pid_t child;
	int exited;

	require(!pipe(stalled));
	child = fork();
	if (!child) {
		withhold_table();
		require(!pthread_create(&thread, NULL, go_on_meanwhile, NULL));
		stall();
		_exit(1);
	}
	exited = syscall(SYS_pidfd_open, child, 0);
	require(exited >= 0 && !close(stalled[1]));

	check(is_readable(stalled[0]), "%s: the process's other threads go on", name);
	capture_stacks();
	check(can_read_registry(child) && kernel_stack_is_true(), "%s: so do other processes", name);
	check(!kill(child, SIGKILL) && is_readable(exited) && waitpid(child, NULL, 0) == child,
	      "%s: it can be killed", name);
}

int main(void)
{
	code = generate();
	test(walk_with_table, "a table in a walk");
	test(walk_on_stack, "a stack in a walk");
	test(register_table, "a header in the call");
	test(submit_batch, "a batch in the call");
	test(walk_when_killed, "a table in a dying task's walk");
	test_exit();
	return checks_done();
}
