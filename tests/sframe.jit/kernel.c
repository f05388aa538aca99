// SPDX-License-Identifier: GPL-3.0-or-later
/* The flags for generated code, and waiting for a walk. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <sys/stacktrace.h>

#include "check.h"
#include "functions.h"
#include "registry.h"
#include "stack.h"

#define GENERATED STACKTRACE_SFRAME_GENERATED
#define EXTENDS STACKTRACE_SFRAME_EXTENDS

static struct generated code;
static uint8_t *function, *other_table;
static atomic_bool is_over;
static atomic_long awaited = 1, nr_replaced;

/* TABLE has a copy of the code's. */
static long register_as(const uint8_t *table, size_t offset, size_t size, uint32_t flags)
{
	struct stacktrace_sframe entry = {
		(uintptr_t)table, code.table_size, (uintptr_t)code.text + offset, size, code.table - table, flags,
	};

	require(setup(STACKTRACE_REGISTER_SFRAME_BATCH, &entry, 1, (void *)sizeof(entry), 0) >= 0);
	return entry.result;
}

static void begin(void)
{
	code = generate();
	function = code.text + FUNCTION_OFFSET;
	other_table = memcpy(map(NULL, PAGE, PROT_READ | PROT_WRITE), code.table, code.table_size);
	require(!register_as(code.table, 0, TEXT_SIZE, GENERATED));
}

static void test_flags(void)
{
	begin();
	check_equal(register_as(other_table, 0, PAGE, EXTENDS), -EINVAL, "EINVAL: extends, but is not generated");
	check_equal(register_as(other_table, 0, PAGE, GENERATED | STACKTRACE_SFRAME_STORED), -EINVAL,
		    "EINVAL: generated and stored");
	check_equal(register_as(other_table, PAGE, TEXT_SIZE, GENERATED), -EFAULT, "EFAULT: text that is not mapped");
	check(is_walked(function), "a refusal leaves the old range");

	check(!register_as(other_table, PAGE, PAGE, GENERATED) && !find_registered(code.text, NULL) &&
	      is_walked(function) && unregister(code.table) == -ENOENT, "a new range takes the place of all of the old");
	check(!register_as(code.table, 0, TEXT_SIZE, 0) && unregister(other_table) == -ENOENT, "so does an ordinary one");
	check_equal(register_as(other_table, PAGE, PAGE, GENERATED), -EEXIST, "which does not give way itself");
	check(is_walked(function) && !gets_cached(function), "and is not cached");

	require(!unregister(code.table) && !mprotect(code.text, TEXT_SIZE, PROT_READ | PROT_WRITE));
	check_equal(register_as(code.table, 0, TEXT_SIZE, GENERATED), 0, "the text need not be executable yet");
	map(code.text, PAGE, PROT_READ);
	check(!find_registered(function, NULL), "a mapping over some of it ends the range");
	begin();
	munmap(code.text, PAGE);
	check(!find_registered(function, NULL), "and so does a hole");
}

static void test_cache(void)
{
	cpu_set_t one = { 0 }, all;

	CPU_SET(sched_getcpu(), &one);
	require(!sched_getaffinity(0, sizeof(all), &all) && !sched_setaffinity(0, sizeof(one), &one));
	begin();
	check(gets_cached(function), "generated code is cached like any other");

	check(!register_as(other_table, 0, TEXT_SIZE, GENERATED | EXTENDS) && gets_cached(function),
	      "so is a table that extends");
	memset(other_table, 0, code.table_size);
	check(!register_as(other_table, 0, TEXT_SIZE, GENERATED) && !is_walked(function), "a new table ends the cached rules");
	check(!register_as(code.table, 0, TEXT_SIZE, GENERATED) && gets_cached(function) && !unregister(code.table) &&
	      !is_walked(function), "and so does unregistering");

	begin();
	memset(code.table, 0x55, code.table_size);
	check(is_walked(function), "the kernel has the table as it was when it was registered");
	require(!sched_setaffinity(0, sizeof(all), &all));
}

static void *replace_and_spoil(void *unused)
{
	for (uint8_t *old = other_table + PAGE / 2, *new = other_table; !is_over; nr_replaced++) {
		uint8_t *next = old;

		require(!register_as(memcpy(new, code.table, code.table_size), 0, TEXT_SIZE, GENERATED));
		memset(old, 0x55, code.table_size);
		old = new;
		new = next;
	}
	return unused;
}

static void test_replacing(void)
{
	const time_t end = time(NULL) + 60;
	long nr_walks = 0, nr_wrong = 0;
	pthread_t thread;

	begin();
	require(!pthread_create(&thread, NULL, replace_and_spoil, NULL));
	/* The debug kernel would take many minutes over so many. */
	for (; nr_walks < (time(NULL) < end ? 5000 : 100) || nr_replaced < 5000; nr_walks++)
		nr_wrong += !is_walked(function);
	is_over = true;
	pthread_join(thread, NULL);
	check_equal(nr_wrong, 0, "walks are right while another thread replaces and overwrites the table");
}

static void *await_walk(void *unused)
{
	awaited = setup(STACKTRACE_AWAIT_WALK, NULL, 0, NULL, 0);
	return unused;
}

static bool child_is_walked(void)
{
	begin();
	return is_walked(function);
}

static void ignore(int number)
{
	(void)number;
}

static void test_awaiting(void)
{
	pthread_t thread;

	check_equal(setup(STACKTRACE_AWAIT_WALK, NULL, 0, NULL, 1), -EINVAL, "EINVAL: waiting, with an argument");
	require(!pthread_create(&thread, NULL, await_walk, NULL));
	usleep(300000);
	check(in_child(child_is_walked) && !usleep(300000) && awaited == 1, "a thread waits while another process is walked");

	begin();
	capture_walk();
	pthread_join(thread, NULL);
	check_equal(awaited, 0, "and until its own is");

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	awaited = 1;
	require(!pthread_create(&thread, NULL, await_walk, NULL));
	while (awaited == 1 && !pthread_kill(thread, SIGUSR1))
		usleep(10000);
	pthread_join(thread, NULL);
	check_equal(awaited, -EINTR, "a signal interrupts it");
}

int main(void)
{
	hold_tracepoints();
	test_awaiting();
	test_flags();
	test_cache();
	test_replacing();
	return checks_done();
}
