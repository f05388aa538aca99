// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: work ACTION AMOUNT.  Every action is reached from main through qsort,
 * and has no frame pointer.  Without arguments, spin for $SPIN_MS and then ask.
 */
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"

#define FRAME __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")
#define NR_WORKERS 12

static void (*action)(void);
static long amount;

static bool has_run_for(long milliseconds)
{
	return clock() >= milliseconds * (CLOCKS_PER_SEC / 1000);
}

static FRAME void spin(void)
{
	while (!has_run_for(amount))
		for (volatile int i = 0; i < 100000; i++)
			;
}

/* Make one system call, AMOUNT frames further down. */
static FRAME void ask(void)
{
	if (amount-- > 0)
		ask();
	else
		getppid();
	NO_TAIL_CALL;
}

static FRAME void spin_and_ask(void)
{
	/* On the debug kernel, starting can take longer than that. */
	amount = clock() / (CLOCKS_PER_SEC / 1000) + atol(getenv("SPIN_MS") ?: "200");
	spin();
	amount = 0;
	ask();
	usleep(1000);
	NO_TAIL_CALL;
}

static FRAME void block(void)
{
	pause();
	NO_TAIL_CALL;
}

static FRAME void run_again(void)
{
	char left[24];

	snprintf(left, sizeof(left), "%ld", amount - 1);
	if (amount)
		execl("/proc/self/exe", "work", "exec", left, NULL);
	NO_TAIL_CALL;
}

static void *run_again_in_thread(void *unused)
{
	run_again();
	return unused;
}

/* Every other time, the thread that calls exec gets a new id in the call. */
static FRAME void exec(void)
{
	pthread_t thread;

	if (amount % 2)
		require(!pthread_create(&thread, NULL, run_again_in_thread, NULL) && !pthread_join(thread, NULL));
	else
		run_again();
	NO_TAIL_CALL;
}

/* Spend the time in system calls, and end half of them on another processor. */
static FRAME void hop(long depth)
{
	static char sink[1 << 18];
	int zero = open("/dev/zero", O_RDONLY);
	char name[16];

	snprintf(name, sizeof(name), "roam-%d", (int)depth);
	prctl(PR_SET_NAME, name);
	for (int round = 0; !has_run_for(amount); round++) {
		cpu_set_t cpus = { 0 };

		CPU_SET(round % 2, &cpus);
		require(read(zero, sink, sizeof(sink)) > 0 && !sched_setaffinity(0, sizeof(cpus), &cpus));
	}
	prctl(PR_SET_NAME, "work");
	NO_TAIL_CALL;
}

static FRAME void roam(long left, long depth)
{
	if (left > 1)
		roam(left - 1, depth);
	else
		hop(depth);
	NO_TAIL_CALL;
}

static void *worker(void *depth)
{
	roam((long)depth, (long)depth);
	return NULL;
}

static FRAME void threads(void)
{
	pthread_t ids[NR_WORKERS];

	for (long i = 0; i < NR_WORKERS; i++)
		require(!pthread_create(&ids[i], NULL, worker, (void *)(i + 1)));
	for (long i = 0; i < NR_WORKERS; i++)
		require(!pthread_join(ids[i], NULL));
}

/* Keep the kernel busy with the registry's trees, until killed. */
static FRAME void update(void)
{
	struct generated code = generate();

	for (;;) {
		for (long i = 0; i < amount; i++)
			require(!register_unread(code.table, PAGE, code.text + i, 1));
		require(!unregister(code.table));
	}
}

/* Registers that are left over from one of these calls make no sense in the other. */
static FRAME void enter_with_small_frame(void)
{
	raw_syscall(SYS_getppid, 0, 0, 0);
}

static FRAME void enter_with_large_frame(void)
{
	volatile long zeroes[8] = { 0 };

	raw_syscall(SYS_getppid, zeroes[0], 0, 0);
}

static FRAME void one_call_deeper(void)
{
	enter_with_small_frame();
	NO_TAIL_CALL;
}

/* Until killed. */
static FRAME void enter_kernel(void)
{
	for (;;) {
		one_call_deeper();
		enter_with_large_frame();
	}
}

/* The kernel makes no copy of a table that is writable. */
static int unmap_table_pages(struct dl_phdr_info *object, size_t size __attribute__((unused)),
			     void *data __attribute__((unused)))
{
	for (const ElfW(Phdr) *phdr = object->dlpi_phdr; phdr < object->dlpi_phdr + object->dlpi_phnum; phdr++) {
		uintptr_t start = object->dlpi_addr + phdr->p_vaddr, length;

		if (phdr->p_type != PT_GNU_SFRAME || !strstr(object->dlpi_name, "/libc."))
			continue;
		length = start % PAGE + phdr->p_memsz;
		start -= start % PAGE;
		require(!mprotect((void *)start, length, PROT_READ | PROT_WRITE) &&
			!madvise((void *)start, length, MADV_DONTNEED));
	}
	return 0;
}

/* Ask again and again, with no rule cached and libc's table only in the page cache. */
static FRAME void ask_cold(void)
{
	struct generated code = generate();

	while (!has_run_for(amount)) {
		require(!register_unread(code.table, PAGE, code.text, 1) && !unregister(code.table));
		dl_iterate_phdr(unmap_table_pages, NULL);
		getppid();
	}
}

static FRAME int compare(const void *a, const void *b)
{
	action();
	return a < b;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*action)(void);
	} actions[] = {
		{ "spin", spin }, { "fork", spin }, { "ask", ask }, { "block", block }, { "exec", exec },
		{ "threads", threads }, { "update", update }, { "cold", ask_cold }, { "enter", enter_kernel },
	};
	char pair[2] = "";
	int status = 0;

	action = argc == 1 ? spin_and_ask : NULL;
	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(actions); i++) {
		if (!strcmp(argv[1], actions[i].name)) {
			action = actions[i].action;
			amount = atol(argv[2]);
		}
	}
	require(action);
	if (argc == 3 && !strcmp(argv[1], "fork") && fork())
		return wait(&status) < 0 || status;
	qsort(pair, 2, 1, compare);
	return 0;
}
