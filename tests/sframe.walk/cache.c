// SPDX-License-Identifier: GPL-3.0-or-later
/* A cached rule serves only the code that it was read for.  Two libraries take turns at one address. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"
#include "stack.h"

#define SMALL "walk/libsmall.so"
#define LARGE "walk/liblarge.so"
#define REWRITTEN "/dev/shm/rewritten.so"
#define NR_STARTS 20

static void *library;
static void (*relay)(void (*callback)(void));
static struct registration range;
static char *base;

static void load(const char *path)
{
	void *before = relay;
	Dl_info info;

	require(!library || !dlclose(library));
	library = dlopen(path, RTLD_NOW);
	require(library);
	relay = dlsym(library, "relay");
	require(dladdr(relay, &info) && find_registered(relay, &range) && (!before || relay == before));
	base = info.dli_fbase;
}

static void register_range(void)
{
	require(!register_unread((void *)range.table_start, range.table_end - range.table_start,
				 (void *)range.text_start, range.text_end - range.text_start));
}

/* Every walk is right, and in the end the cache serves all frames but _start's, which has no rule. */
static bool is_right_and_gets_cached(void)
{
	for (int tries = 0; tries < 200; tries++) {
		relay(capture_stacks);
		if (!kernel_stack_is_true())
			return false;
		if (kernel_walk.cached == kernel_walk.depth - 1)
			return true;
		usleep(1000);
	}
	return false;
}

/* Behind the loader's back, and without unregistering. */
static void map_over(const char *path)
{
	size_t size = range.table_end - (uintptr_t)base;
	int file = open(path, O_RDONLY);

	require(mmap(base, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) == base);
	close(file);
	register_range();
}

static bool child_loads_other(void)
{
	load(LARGE);
	return is_right_and_gets_cached();
}

static bool child_uses_parents_rules(void)
{
	relay(capture_stacks);
	return kernel_stack_is_true() && kernel_walk.cached >= 2;
}

static bool first_walk_is_cached(void)
{
	load(SMALL);
	relay(capture_stacks);
	return kernel_stack_is_true() && kernel_walk.cached == kernel_walk.depth - 1;
}

static bool starts_warm(const char *program)
{
	int status;

	if (!fork())
		_exit(execl(program, program, "again", NULL));
	return wait(&status) > 0 && !status;
}

/* The first few fill the cache, once a worker has copied the tables.  From then on, none may miss. */
static int count_warm_starts(const char *program)
{
	int count = 0;

	for (int tries = 0; tries < 100 && !starts_warm(program); tries++)
		usleep(10000);
	for (int i = 0; i < NR_STARTS; i++)
		count += starts_warm(program);
	return count;
}

/* On tmpfs, a store through a mapping moves none of the file's times. */
static bool copies_by_mapping;

static void copy_file(const char *from, const char *to)
{
	int in = open(from, O_RDONLY), out = open(to, O_RDWR | O_CREAT, 0700);
	static char bytes[1 << 20];
	ssize_t size = read(in, bytes, sizeof(bytes));

	require(size > 0);
	if (copies_by_mapping) {
		void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, out, 0);

		require(mapping != MAP_FAILED && !munmap(memcpy(mapping, bytes, size), size));
	} else {
		require(write(out, bytes, size) == size);
	}
	require(!close(in) && !close(out));
}

/* The file stays the same one, of the same size, with its table in the same place. */
static bool rewritten_file_gets_new_rules(void)
{
	bool right = true;

	for (int i = 0; i < 6; i++) {
		load(SMALL);
		copy_file(i % 2 ? SMALL : LARGE, REWRITTEN);
		load(REWRITTEN);
		for (int walks = 0; walks < 5; walks++) {
			right &= is_right_and_gets_cached();
			usleep(10000);
			require(!unregister((void *)range.table_start));
			register_range();
		}
	}
	return right;
}

static bool stacks_differ(void)
{
	return kernel_stack.depth != true_stack.depth ||
	       memcmp(kernel_stack.frames, true_stack.frames, true_stack.depth * sizeof(void *));
}

static bool child_spoils_table(void)
{
	ssize_t size = range.table_end - range.table_start;
	char *table = (char *)range.table_start, *page = table - range.table_start % PAGE;

	require(!mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
	require(pread(open(LARGE, O_RDONLY), table, size, table - base) == size);
	require(!mprotect(page, PAGE, PROT_READ | PROT_EXEC));
	relay(capture_stacks);
	return stacks_differ();
}

/* Have a debugger write, as uprobes do too.  It writes whole words. */
static void force(void *to, const void *from, size_t size)
{
	pid_t self = getpid();
	int status;

	if (!fork()) {
		require(!ptrace(PTRACE_ATTACH, self, 0, 0) && waitpid(self, NULL, 0) == self);
		for (size_t at = 0; at < size; at += sizeof(long)) {
			long word;

			memcpy(&word, (const char *)from + at, sizeof(word));
			require(!ptrace(PTRACE_POKETEXT, self, (char *)to + at, word));
		}
		_exit(!!ptrace(PTRACE_DETACH, self, 0, 0));
	}
	require(wait(&status) > 0 && !status);
}

static bool child_has_breakpoint(void)
{
	force(relay, relay, sizeof(long));
	require(!unregister((void *)range.table_start));
	register_range();
	return is_right_and_gets_cached();
}

static bool child_forces_other_table(void)
{
	ssize_t size = roundup(range.table_end - range.table_start, sizeof(long));
	/* A variable size would give this frame a pointer, which hides the wrong rule on aarch64. */
	static char table[256];

	require(size <= (ssize_t)sizeof(table));
	require(pread(open(LARGE, O_RDONLY), table, size, (char *)range.table_start - base) == size);
	force((void *)range.table_start, table, size);
	for (int i = 0; i < 3; i++)
		relay(capture_stacks);
	return kernel_stack_is_true();
}

static bool writable_table_is_read_anew(void)
{
	struct generated code = generate();

	require(!register_text(&code, 0, TEXT_SIZE) && walks_through(&code) && walks_through(&code));
	code.table[0] ^= 1;
	return walk_from(&code)->depth == 2;
}

int main(int argc, char **argv)
{
	bool right = true;
	cpu_set_t one;

	if (argc > 1)
		return !first_walk_is_cached();

	/* Each processor has its own cache. */
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	require(!sched_setaffinity(0, sizeof(one), &one));
	capture_stacks();

	load(SMALL);
	check(is_right_and_gets_cached(), "rules come from the cache");
	for (int i = 0; i < 10; i++) {
		load(i % 2 ? SMALL : LARGE);
		right &= is_right_and_gets_cached();
	}
	check(right, "new code after dlclose");
	check_equal(count_warm_starts(argv[0]), NR_STARTS, "each new process has the rules that others have looked up");
	check(in_child(rewritten_file_gets_new_rules), "but not those of what its file held before");
	copies_by_mapping = true;
	check(in_child(rewritten_file_gets_new_rules), "even if that was changed through a shared mapping");

	map_over(LARGE);
	check(is_right_and_gets_cached(), "new code that is mapped over the old");
	load(SMALL);

	check(is_right_and_gets_cached() && in_child(child_uses_parents_rules), "a child has its parent's rules");
	check(in_child(child_loads_other), "but not for its own new code");
	check(is_right_and_gets_cached(), "whose rules its parent does not get");

	require(!unregister((void *)range.table_start));
	register_range();
	check(in_child(child_spoils_table) && is_right_and_gets_cached(),
	      "nor those of a table that the child has rewritten");

	/* From here on, text and table share a mapping. */
	map_over(SMALL);
	check(in_child(child_has_breakpoint), "a breakpoint beside a table does not keep its rules from the cache");
	check(in_child(child_forces_other_table) && is_right_and_gets_cached(),
	      "what a debugger forces into a read-only table misleads nobody");
	check(writable_table_is_read_anew(), "a writable table is read in every walk");
	return checks_done();
}
