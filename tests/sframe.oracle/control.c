// SPDX-License-Identifier: GPL-3.0-or-later
/* The ways to begin a stack, and to leave one without returning. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "cases.h"

static sigjmp_buf way_back;
static ucontext_t first, second;
static char other_stack[1 << 16];

static void jump_back(void)
{
	siglongjmp(way_back, 1);
}

static void jump_from_handler(int number)
{
	KEEP(number);
	through_frames(jump_back);
}

void jumps(void)
{
	if (!sigsetjmp(way_back, 0))
		through_frames(jump_back);

	signal(SIGPIPE, jump_from_handler);
	if (!sigsetjmp(way_back, 1))
		raise(SIGPIPE);
}

static void yield(void)
{
	must(!swapcontext(&second, &first));
}

static void coroutine(void)
{
	through_frames(yield);
	KEEP(0);
}

void contexts(void)
{
	must(!getcontext(&second));
	second.uc_stack = (stack_t){ other_stack, 0, sizeof(other_stack) };
	second.uc_link = &first;
	makecontext(&second, coroutine, 0);
	must(!swapcontext(&first, &second));
	must(!swapcontext(&first, &second));
}

static void await(pid_t child)
{
	int status;

	must(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static int cloned(void *unused)
{
	frames();
	return !!unused;
}

void children(void)
{
	char *argv[] = { "/proc/self/exe", NULL };
	pid_t child = vfork();

	if (!child)
		_exit(leaf(-1));
	await(child);

	child = fork();
	if (!child)
		_exit(cloned(NULL));
	await(child);

	await(clone(cloned, other_stack + sizeof(other_stack), SIGCHLD, NULL));

	must(!posix_spawn(&child, argv[0], NULL, NULL, argv, environ));
	await(child);
}

static void *in_thread(void *unused)
{
	frames();
	return unused;
}

void threads(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
}
