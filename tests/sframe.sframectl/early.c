// SPDX-License-Identifier: GPL-3.0-or-later
/* Preloaded, this says so and spins while the loader is still at work: with $CONTEXT, on a stack of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

static void spin(void)
{
	puts("spinning");
	fflush(stdout);
	for (;;)
		__asm__ volatile("");
}

static __attribute__((constructor)) void start(void)
{
	static char stack[1 << 16];
	ucontext_t context;

	if (!getenv("CONTEXT"))
		spin();
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&context, spin, 0);
	setcontext(&context);
}
