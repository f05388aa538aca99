// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: service compute|workers|odd|deep|wait|sleep SECONDS
 * It prints a line once it is at work.  With workers, it only waits for two children, as a server's master does.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t is_over;

static void end(int number)
{
	is_over = number;
}

__attribute__((noipa)) static void compute(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

static inline __attribute__((always_inline)) void handle_request(void)
{
	compute();
}

__attribute__((noipa)) static void serve(void)
{
	while (!is_over)
		handle_request();
}

/* The test gives it a name that is markup. */
__attribute__((noipa)) void odd(void);
__attribute__((noipa)) void odd(void)
{
	serve();
	is_over = 1;
}

__attribute__((noipa)) static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		serve();
	is_over = 1;
}

__attribute__((noipa)) static void wait_long(void)
{
	usleep(150000);
	is_over += 0;
}

__attribute__((noipa)) static void wait_briefly(void)
{
	usleep(50000);
	is_over += 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc == 3 ? argv[1] : "";

	if (!strcmp(mode, "workers") && fork() && fork()) {
		while (wait(NULL) > 0)
			;
		return 0;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGALRM, end);
	alarm(atoi(argv[argc - 1]));
	puts("ready");
	fflush(stdout);

	if (!strcmp(mode, "odd"))
		odd();
	if (!strcmp(mode, "deep"))
		descend(200);
	if (!strcmp(mode, "sleep"))
		pause();
	while (!strcmp(mode, "wait") && !is_over) {
		wait_long();
		wait_briefly();
	}
	serve();
	return 3;
}
