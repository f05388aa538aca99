// SPDX-License-Identifier: GPL-3.0-or-later
/* The deferred unwinder against backtrace(), address by address. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch.h"
#include "check.h"
#include "stack.h"

#define FRAME __attribute__((noipa))

/* Keeps the call before it from being a tail call, and OBJECT on the stack. */
#define KEEP(object) __asm__ volatile("" : : "r"(object) : "memory")

/* The most that the deferred unwinder records, less the innermost frame. */
#define DEEPEST 509

static FRAME void plain(void)
{
	capture_stacks();
	KEEP(0);
}

static FRAME void with_alloca(size_t size)
{
	char *buffer = __builtin_alloca(size);

	plain();
	KEEP(buffer);
}

/* The two together make GCC keep the CFA on the stack, which takes a flexible entry. */
static FRAME void realigned(size_t size)
{
	_Alignas(256) char aligned[256];
	char *buffer = __builtin_alloca(size);

	with_alloca(size);
	KEEP(aligned);
	KEEP(buffer);
}

static FRAME void recurse(int depth)
{
	char buffer[200];

	if (depth)
		recurse(depth - 1);
	else
		plain();
	KEEP(buffer);
}

static jmp_buf way_back;

static FRAME _Noreturn void never_returns(void)
{
	capture_stacks();
	longjmp(way_back, 1);
}

static FRAME void ends_in_call(void)
{
	never_returns();
}

static int compare(const void *a, const void *b)
{
	plain();
	return *(const char *)a - *(const char *)b;
}

static void *in_thread(void *unused)
{
	plain();
	return unused;
}

static bool in_forked_child(void)
{
	plain();
	return kernel_stack_is_true();
}

static void on_signal(int number)
{
	if (number == SIGUSR2)
		raise(SIGUSR1);
	else
		plain();
	KEEP(0);
}

static void test_signals(void)
{
	char above_callees[1 << 17];
	stack_t alternate = { above_callees, 0, sizeof(above_callees) };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };

	require(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR2, &action, NULL));
	raise(SIGUSR1);
	check(kernel_stack_is_true(), "a signal handler");

	require(!sigaltstack(&alternate, NULL));
	raise(SIGUSR2);
	check(kernel_stack_is_true(), "nested handlers on an alternate stack");
	alternate.ss_flags = SS_DISABLE;
	require(!sigaltstack(&alternate, NULL));
}

#ifdef __x86_64__
static void do_nothing(int number __attribute__((unused)))
{
}

/* Below the trampoline lie raise() and its callers, as they do below a handler. */
static void test_sigreturn(void)
{
	struct walk_source source = open_bare_walks(0, "syscalls/sys_enter_rt_sigreturn", false);
	void *handler = signal(SIGUSR1, do_nothing);
	struct walk walk;

	raise(SIGUSR1);
	signal(SIGUSR1, handler);
	capture_stacks();
	check(take_walk(&source, &walk) && walk.depth > true_stack.depth &&
	      walk.frames[walk.depth - 1] == (uintptr_t)true_stack.frames[true_stack.depth - 1], "inside sigreturn");
	close_walks(&source);
}
#endif

/* On aarch64 and s390x, that is where a handler returns to. */
static void test_unmapped_vdso(void)
{
	require(!madvise((void *)getauxval(AT_SYSINFO_EHDR), getpagesize(), MADV_DONTNEED));
	walks_at_once = true;
	raise(SIGUSR1);
	walks_at_once = false;
	check(kernel_stack_is_true(), "a handler at the time of the event, while the vDSO is not mapped");
}

static FRAME HAS_FRAME_RECORD void through_library(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW);

	require(handle);
	((void (*)(void (*)(void)))dlsym(handle, "relay"))(plain);
	dlclose(handle);
}

static bool handler_passes(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW);

	require(handle);
	*(void (**)(void))dlsym(handle, "on_signal") = plain;
	signal(SIGUSR1, dlsym(handle, "handler"));
	raise(SIGUSR1);
	dlclose(handle);
	return kernel_stack_is_true() && kernel_walk.guesses == 1;
}

int main(void)
{
	char unsorted[] = "ba";
	pthread_t thread;

	plain();
	check(kernel_stack_is_true() && true_stack.depth == 5 && walk_ended("outermost"), "plain functions");
	with_alloca(1000);
	check(kernel_stack_is_true(), "alloca");
	realigned(1000);
	check(kernel_stack_is_true(), "a realigned stack");
	if (!setjmp(way_back))
		ends_in_call();
	check(kernel_stack_is_true(), "a call at the end of a function");
	qsort(unsorted, 2, 1, compare);
	check(kernel_stack_is_true(), "a callback from libc");

	recurse(495);
	check(kernel_stack_is_true() && true_stack.depth > 500, "500 frames");
	recurse(550);
	check(kernel_stack_is_cut_at(DEEPEST), "more frames than there is room for");

	require(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL));
	check(kernel_stack_is_true() && walk_ended("outermost"), "a thread");
	check(in_child(in_forked_child), "a child of fork");
	test_signals();
	test_unmapped_vdso();
#ifdef __x86_64__
	test_sigreturn();
#endif

	through_library("walk/libtable.so");
	check(kernel_stack_is_true(), "a library with a table");
	through_library("walk/libpointer.so");
	check(kernel_stack_is_true() && kernel_walk.guesses == 1, "a library with only frame pointers");
	check(handler_passes("walk/libpointer.so"), "and a signal handler in it");
	through_library("walk/libneither.so");
	check(kernel_stack_is_cut_at(2), "a library with neither ends the stack");
	through_library("walk/libneither-own.so");
	check(kernel_stack_is_cut_at(2), "also at a pointer to a function without a table");
	through_library("walk/libneither-callback.so");
	check(kernel_stack_is_cut_at(2), "or to one with a table");
	return checks_done();
}
