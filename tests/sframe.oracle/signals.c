// SPDX-License-Identifier: GPL-3.0-or-later
/* Signal handlers: nested, on an alternate stack, in system calls, and after a fault. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "cases.h"

static char alternate_stack[1 << 16];
static int channel[2];
static char *page;

static void on_signal(int number)
{
	if (number == SIGUSR1 || number == SIGUSR2)
		kill(getpid(), number == SIGUSR1 ? SIGUSR2 : SIGHUP);
	else if (number == SIGALRM)
		must(write(channel[1], "", 1) == 1);
	else if (number == SIGSEGV)
		must(!mprotect(page, 4096, PROT_WRITE));
	KEEP(leaf(number));
}

static void on_interrupt(int number)
{
	KEEP(number);
}

static void catch(int number, void (*handler)(int), int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | flags };

	must(!sigaction(number, &action, NULL));
}

void catch_interrupts(void)
{
	catch(SIGURG, on_interrupt, SA_NODEFER);
}

static FRAME void store(char *to)
{
	*to = 1;
}

static void raise_nested(void)
{
	raise(SIGUSR1);
}

void signals(void)
{
	const stack_t alternate = { alternate_stack, 0, sizeof(alternate_stack) };
	const struct itimerval soon = { .it_value.tv_usec = 200000 };
	char byte;

	must(!sigaltstack(&alternate, NULL));
	catch(SIGUSR1, on_signal, 0);
	catch(SIGUSR2, on_signal, SA_ONSTACK);
	catch(SIGHUP, on_signal, SA_ONSTACK);
	through_frames(raise_nested);

	/* On s390x, the flag selects another layout of the signal frame. */
	catch(SIGALRM, on_signal, SA_SIGINFO);
	must(!pipe(channel) && !read(channel[0], &byte, 0));
	must(!setitimer(ITIMER_REAL, &soon, NULL) && read(channel[0], &byte, 1) == 1);

	catch(SIGSEGV, on_signal, 0);
	page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	store(page);
}
