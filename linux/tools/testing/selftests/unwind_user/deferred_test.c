// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A deferred sample gets the stack of its system call, even if that never returns.
 */
#include "../kselftest_harness.h"
#include "sampler.h"

static void do_nothing(void)
{
}

static void do_getppid(void)
{
	getppid();
}

static void do_execve(void)
{
	execl("/bin/true", "true", NULL);
	_exit(1);
}

static void do_exit(void)
{
	_exit(0);
}

static void expect_stack(struct __test_metadata *_metadata, const char *event, void (*action)(void))
{
	struct perf_event_mmap_page *ring;
	int id = tracepoint_id(event);
	int status;
	pid_t child;

	if (id < 0)
		SKIP(return, "cannot find the tracepoint %s", event);

	call_through(do_nothing);
	child = fork();
	ASSERT_GE(child, 0);
	if (!child) {
		raise(SIGSTOP);
		call_through(action);
		_exit(0);
	}

	ASSERT_EQ(waitpid(child, &status, WUNTRACED), child);
	ring = sample(child, PERF_TYPE_TRACEPOINT, id, true);
	kill(child, SIGCONT);
	ASSERT_EQ(waitpid(child, &status, 0), child);
	EXPECT_EQ(status, 0);
	ASSERT_NE(ring, MAP_FAILED);
	EXPECT_TRUE(has_callers(ring));
}

TEST(ordinary_call)
{
	expect_stack(_metadata, "syscalls/sys_enter_getppid", do_getppid);
}

TEST(in_exec)
{
	expect_stack(_metadata, "syscalls/sys_enter_execve", do_execve);
}

TEST(in_exit)
{
	expect_stack(_metadata, "syscalls/sys_enter_exit_group", do_exit);
}

TEST_HARNESS_MAIN
