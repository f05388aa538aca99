// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: service compute|brief|workers|churn|moved|odd|deep|wait|sleep SECONDS
 * It prints a line once it is at work.  With workers, it only waits for two children, as a server's master does.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 65536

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

static void *blink(void *unused)
{
	usleep(20000);
	return unused;
}

/* Some thread of it ends while perf begins. */
static void *start_threads(void *unused)
{
	for (pthread_t thread; !is_over; usleep(2000))
		if (!pthread_create(&thread, NULL, blink, NULL))
			pthread_detach(thread);
	return unused;
}

/* As servers do to get huge pages.  The linker's script puts nothing else into that page. */
__attribute__((noipa, aligned(PAGE), section(".text.sorted.1"))) static void serve_moved(void)
{
	serve();
	is_over = 1;
}

__attribute__((noipa, aligned(PAGE), section(".text.sorted.2"))) static void move_text(void)
{
	char *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, serve_moved, PAGE);
	__builtin___clear_cache(copy, copy + PAGE);
	if (mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, serve_moved) == MAP_FAILED)
		abort();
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
	if (!strcmp(mode, "churn"))
		pthread_create(&(pthread_t){ 0 }, NULL, start_threads, NULL);
	if (!strcmp(mode, "moved"))
		move_text();
	puts("ready");
	fflush(stdout);

	signal(SIGVTALRM, end);
	if (!strcmp(mode, "brief"))
		setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	if (!strcmp(mode, "moved"))
		serve_moved();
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
