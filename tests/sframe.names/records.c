// SPDX-License-Identifier: GPL-3.0-or-later
/* The kernel's side of names, for an interpreter whose records are whatever a test makes them. */
#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "digest.h"
#include "loan.h"
#include "walks.h"

#define SALT 0x1234
#define HOST_SIZE 256
#define IS_ENTRY 4

struct function {
	uint64_t version;
	char code[64];
};

struct record {
	struct record *next;
	uint64_t state;
	struct function *function;
	char *position;
};

static struct function functions[] = { { 1 }, { 2 }, { 3 }, { 0 } };
static struct record *innermost;
static __thread struct record *innermost_of_thread;
static struct walk_source source;
static struct walk walk;
static int lender;

static long call(int op, const void *argument, size_t size, unsigned long flags)
{
	return setup(op, (void *)(long)lender, (uintptr_t)argument, (void *)size, flags);
}

/* Return how many of the misses have FLAGS, and the last of those in FOUND. */
static int count_misses(uint32_t flags, struct stacktrace_miss *found)
{
	static struct stacktrace_miss misses[STACKTRACE_MAX_MISSES];
	long count = call(STACKTRACE_READ_MISSES, misses, ARRAY_SIZE(misses), STACKTRACE_MISSES_OF_NAMES);
	int nr = 0;

	require(count >= 0);
	for (const struct stacktrace_miss *miss = misses; miss < misses + count; miss++) {
		if (miss->flags == flags && miss->pid == getpid()) {
			*found = *miss;
			nr++;
		}
	}
	return nr;
}

static __attribute__((noipa)) void sample(void)
{
	syscall(SYS_getppid);
	require(take_walk(&source, &walk));
}

/* Run the FIRST function, which calls the SECOND, which goes on with THEN. */
static __attribute__((noipa, aligned(HOST_SIZE))) void interpret(struct function *first, struct function *second,
								 void (*then)(void))
{
	struct record entry = { innermost, IS_ENTRY, &functions[3] };
	struct record outer = { &entry, 0, first, first->code }, inner = { &outer, 0, second, second->code + 2 };

	innermost = innermost_of_thread = &inner;
	then();
	innermost = innermost_of_thread = entry.next;
}

static __attribute__((noipa, aligned(HOST_SIZE))) void call_back(void)
{
	interpret(&functions[2], &functions[3], sample);
	__asm__ volatile("");
}

static struct stacktrace_runtime describe(void)
{
	return (struct stacktrace_runtime){
		.salt = SALT, .hosts = { { (uintptr_t)interpret, (uintptr_t)interpret + HOST_SIZE } },
		.origin = (uintptr_t)&innermost, .heads = { { 1, { 0 }, ~0ULL } },
		.marks = { { 1, { 0 }, ~0ULL } }, .nr_marks = 1, .address_mask = ~0ULL,
		.state_mask = IS_ENTRY, .entry_state = IS_ENTRY, .flags = STACKTRACE_ENTRY_IN_FRAME, .pid = getpid(),
		.state = offsetof(struct record, state), .function = offsetof(struct record, function),
		.position = offsetof(struct record, position),
	};
}

static long lend_runtime(struct stacktrace_runtime runtime)
{
	return call(STACKTRACE_LEND_RUNTIME, &runtime, sizeof(runtime), 0);
}

static uint64_t name_of(const struct function *function)
{
	return sframe_name_of(sframe_mix(sframe_mix(0, SALT ^ (uintptr_t)function), function->version));
}

static size_t count_names(void)
{
	size_t count = 0;

	for (size_t nr = 0; nr < walk.depth; nr++)
		count += walk.frames[nr] >= STACKTRACE_FIRST_NAME;
	return count;
}

static bool is_in(uint64_t frame, const void *function)
{
	return frame - (uintptr_t)function < HOST_SIZE;
}

/* The function whose version is 0 has no name. */
static bool has_known_chain(void)
{
	const uint64_t *at = walk.frames, code = offsetof(struct function, code);

	interpret(&functions[0], &functions[1], call_back);
	while (at < walk.frames + walk.depth && !is_in(*at, interpret))
		at++;
	return count_names() == 3 && at + 6 < walk.frames + walk.depth && at[1] == name_of(&functions[2]) + code &&
	       is_in(at[2], call_back) && is_in(at[3], interpret) && at[4] == name_of(&functions[1]) + code + 2 &&
	       at[5] == name_of(&functions[0]) + code;
}

static bool has_no_names(void)
{
	return !has_known_chain() && !count_names();
}

#define REFUSED(change, cause) \
	(runtime = describe(), change, check_equal(lend_runtime(runtime), -cause, "%s: %s", #change, #cause))

static void test_refusals(void)
{
	struct stacktrace_runtime runtime;

	REFUSED(runtime.pid = 0x3fffffff, ESRCH);
	REFUSED(runtime.flags |= STACKTRACE_RECORD_IS_FRAME, EINVAL);
	REFUSED(runtime.reserved = 1, EINVAL);
	REFUSED(runtime.nr_marks = 0, EINVAL);
	REFUSED(runtime.marks[0].nr_loads = 0, EINVAL);
	REFUSED(runtime.nr_marks = STACKTRACE_MAX_MARKS + 1, EINVAL);
	REFUSED(runtime.heads[1].nr_loads = STACKTRACE_MAX_LOADS + 1, EINVAL);
	REFUSED(runtime.marks[0].nr_loads = STACKTRACE_MAX_LOADS + 1, EINVAL);
	check_equal(call(STACKTRACE_LEND_RUNTIME, &runtime, sizeof(runtime) - 1, 0), -EINVAL, "a short structure");
	check_equal(call(STACKTRACE_READ_MISSES, NULL, 0, 2), -EINVAL, "an unknown flag for misses");
}

static void test_chains(void)
{
	struct stacktrace_runtime runtime = describe();
	struct stacktrace_miss miss = { 0 };

	count_misses(0, &miss);
	check(has_no_names() && count_misses(STACKTRACE_MISS_RUNTIME, &miss) &&
	      miss.hint == (uintptr_t)__builtin_thread_pointer(), "a walk asks for the runtime, with the thread pointer");
	check(!lend_runtime(runtime) && has_known_chain(), "then each name follows the frame that runs it");
	check(count_misses(STACKTRACE_MISS_NAME, &miss) >= 3 && miss.addr == name_of((void *)miss.hint),
	      "each new name is a miss");

	/* By now the processor has a cache. */
	usleep(100000);
	check(has_known_chain() && has_known_chain(), "the fast path gives the same");
	count_misses(0, &miss);
	for (int left = 50; left; left--)
		has_known_chain();
	check(count_misses(STACKTRACE_MISS_NAME, &miss) < 50, "a name is not missed in each walk");
	functions[0].version = 9;
	check(has_known_chain(), "another function at the same address has another name");

	memset(runtime.hosts, 0, sizeof(runtime.hosts));
	check(!lend_runtime(runtime) && has_known_chain(), "an entry that lies in the frame shows which is the host");
	runtime = describe();
	runtime.origin = 0;
	runtime.heads[1] = runtime.heads[0];
	runtime.heads[0].mask = 0;
	runtime.heads[1].offsets[0] = (char *)&innermost_of_thread - (char *)__builtin_thread_pointer();
	check(!lend_runtime(runtime) && has_known_chain(), "a list can begin at the thread pointer, by the second path");
}

static struct record trap;

static void spring_trap(void)
{
	innermost = &trap;
	sample();
	__asm__ volatile("");
}

static size_t depth_with(struct record record)
{
	trap = record;
	interpret(&functions[0], &functions[1], spring_trap);
	return walk.depth;
}

static void test_hostile_lists(void)
{
	size_t native;

	require(!lend_runtime(describe()));
	native = depth_with((struct record){ NULL, 0, &functions[3] });
	check(!count_names(), "a list can end without an entry");
	check(depth_with((struct record){ &trap, 0, &functions[3] }) == native, "a circle without names costs no frame");
	check(depth_with((struct record){ &trap, 0, map(NULL, PAGE, PROT_NONE) }) == native,
	      "nor does one of functions that cannot be read");
	check(depth_with((struct record){ (void *)-8L, 0, &functions[0] }) == native + 1, "a list ends at a kernel address");
	check(depth_with((struct record){ &trap, 0, &functions[0] }) > 100 && count_names() > walk.depth - native,
	      "a circle with names fills the chain, and no more");
}

int main(void)
{
	source = open_walks(0, "syscalls/sys_enter_getppid");
	lender = open_lender();
	require(lender >= 0);

	check(!lend_runtime(describe()) && has_no_names(), "no chain has names until a lender asks for them");
	close(lender);
	lender = open_lender();
	test_refusals();
	test_chains();
	test_hostile_lists();
	check(has_known_chain() && call(STACKTRACE_READ_MISSES, NULL, 0, 0) >= 0 && has_no_names(),
	      "nor once it has stopped asking");
	close(lender);
	return checks_done();
}
