// SPDX-License-Identifier: GPL-3.0-or-later
/* Fail the first, the second, and each further allocation of an operation, until it has no more. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "loan.h"
#include "registry.h"
#include "stack.h"
#include "stored.h"

#define NR_RANGES 8

/* So many that a child does not copy them to add one. */
#define NR_IN_BASE 40

/* An attempt's exit status is a sum of these. */
enum { NOT_INJECTED = 8, INCONSISTENT = 16, REFUSED = 32 };

static struct generated code, shared_code;
static int nth, fail_nth;
static bool injected;

static void inject(void)
{
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	require(dprintf(fail_nth, "%d", nth) > 0);
}

static void stop_injecting(void)
{
	char left[16] = "";

	require(pread(fail_nth, left, sizeof(left) - 1, 0) > 0 && write(fail_nth, "0", 1) == 1);
	injected = !atoi(left);
}

static int outcome(bool consistent, bool refused)
{
	return (injected ? 0 : NOT_INJECTED) | (consistent ? 0 : INCONSISTENT) | (refused ? REFUSED : 0);
}

static int try_register(void)
{
	long result;

	inject();
	result = register_text(&code, 0, TEXT_SIZE);
	stop_injecting();
	return outcome(result ? !find_registered(code.text, NULL) && !register_text(&code, 0, TEXT_SIZE) :
				walks_through(&code), result == -ENOMEM);
}

static int try_batch(void)
{
	struct stacktrace_sframe entries[NR_RANGES];
	bool consistent = true;
	long failed;

	for (int i = 0; i < NR_RANGES; i++)
		entries[i] = (struct stacktrace_sframe){
			(uintptr_t)code.table, code.table_size, (uintptr_t)code.text + i, 1
		};
	inject();
	failed = setup(STACKTRACE_REGISTER_SFRAME_BATCH, entries, NR_RANGES, (void *)sizeof(*entries), 0);
	stop_injecting();

	for (int i = 0; i < NR_RANGES; i++)
		consistent &= find_registered(code.text + i, NULL) == !entries[i].result;
	return outcome(consistent && !unregister(code.table) && registry_matches_maps(), failed);
}

static int try_lending(void)
{
	int file = write_text(memfd_create("text", 0));
	struct generated lent = map_text(file), mapped = map_text(write_text(memfd_create("other", 0)));
	long lender, result;
	bool has_first;

	inject();
	lender = open_lender();
	result = lender < 0 ? lender : lend(lender, file);
	has_first = !result;
	if (has_first)
		result = lend_mapped(lender, &mapped);
	stop_injecting();
	return outcome((has_first ? walks_through(&lent) : !find_registered(lent.text, NULL)) &&
		       (result ? result == -ENOMEM && !find_registered(mapped.text, NULL) : walks_through(&mapped)), result);
}

static int try_fork(void)
{
	size_t count;
	int status = 0;
	pid_t child;

	for (int i = 0; i < NR_RANGES; i++)
		require(!register_text(&code, i, 1));
	count = count_registered("");
	inject();
	child = _Fork();
	if (!child)
		_exit(count_registered("") != count);
	stop_injecting();
	return outcome((child < 0 || (waitpid(child, &status, 0) == child && !status)) &&
		       count_registered("") == count, child < 0);
}

/* Each of these splits a mapping, which can fail before or after the old one has gone. */
static int try_change(bool (*change)(void))
{
	bool done;

	require(!register_text(&code, 0, TEXT_SIZE));
	inject();
	done = change();
	stop_injecting();
	return outcome(find_registered(code.text, NULL) == !msync(code.text, TEXT_SIZE, MS_ASYNC), !done);
}

static bool unmap_page(void)
{
	return !munmap(code.text + 2 * PAGE, PAGE);
}

static bool map_over_page(void)
{
	return mmap(code.text + 2 * PAGE, PAGE, PROT_READ, MAP_FIXED | MAP_SHARED | MAP_ANONYMOUS, -1, 0) !=
	       MAP_FAILED;
}

static bool move_over_page(void)
{
	static _Alignas(PAGE) char pages[3 * PAGE];

	return mremap(pages + PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code.text + 2 * PAGE) != MAP_FAILED;
}

static int try_munmap(void)
{
	return try_change(unmap_page);
}

static int try_mmap(void)
{
	return try_change(map_over_page);
}

static int try_mremap(void)
{
	return try_change(move_over_page);
}

/* This process shares its registry with its parent, and needs a copy to end a range. */
static int try_shared_munmap(void)
{
	size_t count = count_registered("");
	bool done;

	inject();
	done = !munmap(shared_code.table, PAGE);
	stop_injecting();
	return outcome(done ? !count_registered("") || registry_matches_maps() : count_registered("") == count,
		       !count_registered(""));
}

static int try_shared_unregister(void)
{
	long result;

	inject();
	result = unregister(shared_code.table);
	stop_injecting();
	return outcome(result ? walks_through(&shared_code) : registry_matches_maps(), result == -ENOMEM);
}

static int try_register_stored(void)
{
	int directory = open("/dev/shm", O_PATH);
	long result;

	write_stored_table(&code, directory, "table");
	inject();
	result = register_stored(&code, directory, "table", 0, TEXT_SIZE);
	stop_injecting();
	require(!unlinkat(directory, "table", 0));
	return outcome(result ? result == -ENOMEM && !find_registered(code.text, NULL) : walks_through(&code), result);
}

static int try_generated(void)
{
	struct stacktrace_sframe entry = {
		(uintptr_t)code.table, code.table_size, (uintptr_t)code.text, TEXT_SIZE, 0, STACKTRACE_SFRAME_GENERATED
	};
	long result;

	inject();
	result = submit_one(STACKTRACE_REGISTER_SFRAME_BATCH, &entry);
	stop_injecting();
	return outcome(result ? result == -ENOMEM && !find_registered(code.text, NULL) : walks_through(&code), result);
}

static int try_proc(void)
{
	char lines[PAGE];
	ssize_t size;

	inject();
	size = read(open("/proc/self/sframe", O_RDONLY), lines, sizeof(lines));
	stop_injecting();
	return outcome(registry_matches_maps(), size < 0);
}

static int try_exec(void)
{
	inject();
	execl("/proc/self/exe", "faults", "after-exec", NULL);
	stop_injecting();
	return outcome(registry_matches_maps(), false);
}

/* A table that exec or the loader could not register is missing, and no more. */
static int after_exec(void)
{
	size_t count;

	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	if (fail_nth < 0)
		return 0;
	stop_injecting();
	count = count_registered("");
	return outcome(count == 3 || registry_matches_maps(), count == 3);
}

/* An attempt that dies of its failure, as exec can, has no registry left to check. */
static void test(int (*attempt)(void), const char *name)
{
	int status, inconsistent = 0, refused = 0;

	nth = 0;
	do {
		nth++;
		if (!fork())
			_exit(attempt());
		require(wait(&status) > 0);
		status = WIFEXITED(status) && !(WEXITSTATUS(status) % NOT_INJECTED) ? WEXITSTATUS(status) :
			 attempt == try_exec ? 0 : INCONSISTENT | NOT_INJECTED;
		inconsistent += !!(status & INCONSISTENT);
		refused += !!(status & REFUSED);
	} while (!(status & NOT_INJECTED));

	printf("%s: %d allocations, %d refusals\n", name, nth - 1, refused);
	check(refused && !inconsistent, "%s", name);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		_exit(after_exec());

	write_number("/sys/kernel/debug/failslab/verbose", 0);
	write_number("/sys/kernel/debug/failslab/ignore-gfp-wait", 0);
	code = generate();

	test(try_register, "registering");
	test(try_batch, "a batch");
	test(try_lending, "lending");
	test(try_fork, "fork");
	test(try_munmap, "munmap");
	test(try_mmap, "MAP_FIXED");
	test(try_mremap, "mremap");
	test(try_register_stored, "registering a stored table");
	test(try_generated, "and a generated one");
	test(try_proc, "/proc/PID/sframe");

	shared_code = generate();
	require(!register_text(&shared_code, 0, TEXT_SIZE));
	test(try_shared_munmap, "munmap after fork");
	test(try_shared_unregister, "unregistering after fork");
	require(!unregister(shared_code.table));

	for (int i = 0; i < NR_IN_BASE; i++)
		require(!register_text(&shared_code, i, 1));
	test(try_register, "registering in front of a large registry");
	test(try_shared_munmap, "munmap of what that has");
	require(!unregister(shared_code.table));

	/* A new program makes thousands of allocations, so keep to the caches that the registry uses. */
	write_number("/sys/kernel/slab/sframe_entry/failslab", 1);
	write_number("/sys/kernel/slab/sframe_registry/failslab", 1);
	write_number("/sys/kernel/debug/failslab/cache-filter", 1);
	test(try_exec, "exec and start-up");
	return checks_done();
}
