// SPDX-License-Identifier: GPL-3.0-or-later
/* A hot loop under a few calls: on the first stack, on a coroutine's, and in a signal handler. */
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

static __attribute__((noipa)) void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		for (volatile int i = 0; i < 100000; i++)
			;
	__asm__ volatile("");
}

static void in_coroutine(void)
{
	descend(5);
	__asm__ volatile("");
}

int main(void)
{
	static char stack[1 << 16];
	ucontext_t home, coroutine;

	signal(SIGUSR1, descend);
	puts("ready");
	fflush(stdout);
	for (;;) {
		descend(5);
		raise(SIGUSR1);
		getcontext(&coroutine);
		coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
		/* Or the stock walk goes on into the stack of main, which has not called it. */
		coroutine.uc_mcontext.gregs[REG_RBP] = 0;
		coroutine.uc_link = &home;
		makecontext(&coroutine, in_coroutine, 0);
		swapcontext(&home, &coroutine);
	}
}
