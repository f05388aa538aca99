// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: busy ACTION MILLISECONDS
 * Spend that much processor time in the vDSO, in a signal handler, under a pending uretprobe,
 * in system calls or in malloc, from main by way of qsort and without a frame pointer.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define FRAME __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")

static void (*action)(void);
static long milliseconds;

static FRAME void in_vdso(void)
{
	for (int i = 0; i < 20000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){ 0 });
}

static FRAME void spin(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		;
}

/* On aarch64, perf leaves the trampoline unnamed in a sample that lands in it or right above it. */
static FRAME void handler(int number __attribute__((unused)))
{
	for (int i = 0; i < 10; i++)
		spin();
	NO_TAIL_CALL;
}

static FRAME void in_handler(void)
{
	raise(SIGUSR1);
	NO_TAIL_CALL;
}

/* Long enough for the probe's own traps to draw hardly a sample. */
static FRAME void probed(void)
{
	for (int i = 0; i < 50; i++)
		spin();
}

static FRAME void shallow_call(void)
{
	getppid();
	NO_TAIL_CALL;
}

/* Two depths in turn, so that the registers of the previous entry lead astray. */
static FRAME void in_kernel(void)
{
	for (int i = 0; i < 500; i++) {
		shallow_call();
		getppid();
	}
}

static FRAME void leak(void)
{
	static void *volatile latest;

	latest = malloc(100);
	usleep(latest ? 10000 : 0);
	NO_TAIL_CALL;
}

static FRAME int compare(const void *a, const void *b)
{
	do
		action();
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000));
	return a != b;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} actions[] = {
		{ "vdso", in_vdso }, { "signal", in_handler }, { "probed", probed }, { "kernel", in_kernel }, { "leak", leak },
	};

	require(argc == 3 && signal(SIGUSR1, handler) != SIG_ERR);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(argv[1], actions[i].name))
			action = actions[i].run;
	require(action);
	milliseconds = atol(argv[2]);
	qsort((char[]){ 1, 0 }, 2, 1, compare);
	return 0;
}
