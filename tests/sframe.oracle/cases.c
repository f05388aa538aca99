// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: cases [CASE | LIBRARY]...  The program that the oracle steps through. */
#include <dlfcn.h>
#include <sched.h>
#include <string.h>
#include <sys/random.h>
#include <sys/time.h>
#include <time.h>

#include "../../common/lib/arch.h"
#include "cases.h"

static FRAME int (*choose(void))(int)
{
	return leaf;
}

static int chosen_here(int value) __attribute__((ifunc("choose")));

/* Taking an address as well moves the call to .plt.got. */
static void linkage(void)
{
	for (int round = 0; round < 2; round++)
		KEEP(in_library(round) + chosen(round) + chosen_here(round) + by_address(round));
	KEEP(by_address);
}

static void vdso(void)
{
	struct timespec now;
	struct timeval day;
	unsigned int cpu;
	char bytes[8];

	must(!clock_gettime(CLOCK_MONOTONIC, &now) && !clock_gettime(CLOCK_REALTIME_COARSE, &now));
	must(!clock_gettime(CLOCK_MONOTONIC_RAW, &now) && !clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now));
	must(!clock_getres(CLOCK_MONOTONIC, &now) && !gettimeofday(&day, NULL) && time(NULL));
	must(!getcpu(&cpu, NULL) && getrandom(bytes, sizeof(bytes), 0) == sizeof(bytes));
}

static FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	KEEP(0);
}

static void deep(void)
{
	recurse(500);
}

static FRAME void recurse_by_pages(int depth)
{
	char page[4096];

	if (depth)
		recurse_by_pages(depth - 1);
	KEEP(page);
}

static void large(void)
{
	recurse_by_pages(100);
}

static FRAME void long_move(void)
{
#ifdef __x86_64__
	static char bytes[1 << 16];
	char *next = bytes;
	size_t count = sizeof(bytes);

	__asm__ volatile("rep stosb" : "+D"(next), "+c"(count) : "a"(0) : "memory");
#endif
}

/* If the oracle misses the end of one, it finds itself under the other call. */
static void moves(void)
{
	for (int round = 0; round < 100; round++) {
		long_move();
		long_move();
	}
}

/* The first time, a uprobe here is a breakpoint; then the kernel optimizes it. */
static FRAME void probe_site(void)
{
#ifdef __x86_64__
	__asm__ volatile(".balign 16; probe_site_nop: .byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0");
#endif
}

static void probes(void)
{
	for (int round = 0; round < 3; round++)
		probe_site();
}

static FRAME void ends_in_exit(void)
{
	exit(0);
}

static FRAME void ends_in_abort(void)
{
	abort();
}

static FRAME HAS_FRAME_RECORD void through_library(const char *path)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_DEEPBIND);
	void (*relay)(void (*)(void));

	must(library);
	relay = dlsym(library, "relay");
	if (relay)
		relay(frames);
	else
		KEEP(((int (*)(int))dlsym(library, "in_library"))(0));
	must(!dlclose(library));
}

static __attribute__((constructor)) void construct(void)
{
	KEEP(leaf(0));
}

static __attribute__((destructor)) void destruct(void)
{
	KEEP(leaf(0));
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "frames", frames }, { "linkage", linkage }, { "vdso", vdso }, { "signals", signals },
	{ "interrupts", catch_interrupts }, { "jumps", jumps }, { "contexts", contexts },
	{ "children", children }, { "threads", threads }, { "deep", deep }, { "large", large },
	{ "moves", moves }, { "probes", probes }, { "exit", ends_in_exit }, { "abort", ends_in_abort },
};

static void run(const char *name)
{
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (name[0] == cases[i].name[0] && !strcmp(name, cases[i].name)) {
			cases[i].run();
			return;
		}
	}
	through_library(name);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		run(argv[i]);
	return 0;
}
