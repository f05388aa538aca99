// SPDX-License-Identifier: GPL-3.0-or-later
/* Whom a lent table serves, and what comes before it. */
#include <linux/sframe_device.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "loan.h"
#include "registry.h"
#include "stack.h"
#include "table.h"

static struct generated code;
static int file, lender;

/* The function's frame is the second of a walk. */
static bool function_is_cached(const struct generated *mapped)
{
	struct generated elsewhere = generate();
	unsigned int without = 0;

	require(!register_text(&elsewhere, 0, TEXT_SIZE));
	for (int tries = 0; tries < 200; tries++) {
		const struct generated *both[] = { &elsewhere, mapped };
		volatile int count = 2;

		/* From one call site.  The rules of an anonymous table are never cached. */
		for (int i = 0; i < count; i++) {
			without = kernel_walk.cached;
			walk_from(both[i]);
		}
		if (tries > 10 && kernel_walk.cached == without + 1)
			return true;
		usleep(1000);
	}
	return false;
}

static bool is_shown(void)
{
	struct sframe_lent_text text = { .pid = getpid(), .start = (uintptr_t)code.text };

	if (!BY_MODULE)
		return find_registered(code.text, NULL);
	return !sframe_ask_device(SFRAME_IOC_FIND_LENT, &text) && text.start == (uintptr_t)code.text &&
	       text.end == text.start + TEXT_SIZE;
}

static bool child_walks_through(void)
{
	struct generated own = map_text(file);

	/* On s390x a child takes a fault at the first use of each page, which only a deferred walk can do. */
	walks_at_once &= NATIVE_ABI != ABI_S390X;
	return walks_through(&code) && walks_through(&own);
}

static void test_sharing(void)
{
	struct generated again = map_text(file), copy = map_text(write_text(memfd_create("copy", 0)));
	struct registration line;

	check(walks_through(&code), "a mapping from before the loan");
	check(walks_through(&again), "one from after it");
	check(in_child(child_walks_through), "another process's");
	check(!walks_through(&copy), "but not one of another file");
	check_equal(lender_figure(lender, "tables"), 1, "all that is one table");
	if (BY_MODULE) {
		check(is_shown(), "the device shows it");
		return;
	}

	check(function_is_cached(&code), "its rules are cached");
	check(find_registered(code.text, &line) && !strcmp(line.state, "lent") && strstr(line.path, "memfd:text") &&
	      line.text_start == (uintptr_t)code.text && line.text_end == line.text_start + TEXT_SIZE &&
	      !line.table_start && line.table_end == describe_loan(file, 0).table_length,
	      "/proc/PID/sframe shows it");
}

static void test_parts(void)
{
	struct generated part = map_text(file), patched = map_text(file);
	uint8_t *page = map(patched.text + FUNCTION_OFFSET, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);

	require(!munmap(part.text, PAGE) && !munmap(part.text + 2 * PAGE, PAGE));
	check(walks_through(&part) && (BY_MODULE || function_is_cached(&part)), "a part of the segment");

	memcpy(page, code.text + FUNCTION_OFFSET, FUNCTION_SIZE);
	__builtin___clear_cache((char *)page, (char *)page + FUNCTION_SIZE);
	check(!walks_through(&patched), "but not what has been mapped over one");
}

/* This table has the function START bytes from it, and says that it has no caller. */
static void build_own(uint8_t *table, int64_t start)
{
	const struct function_spec spec = { .start = start, .size = FUNCTION_SIZE };

	build_table(table, &(struct table_spec){ 3, TABLE_SORTED, NATIVE_ABI, 0, 1, &spec });
}

static void register_own(const struct generated *mapped, size_t start, size_t offset, size_t size)
{
	uint8_t *table = map(NULL, PAGE, PROT_READ | PROT_WRITE);

	build_own(table, mapped->text + start - table);
	require(!setup(STACKTRACE_REGISTER_SFRAME, table, PAGE, mapped->text + offset, size));
}

static bool own_rule_is_used(const struct generated *mapped)
{
	for (int tries = 0; tries < 10; tries++)
		if (walk_from(mapped)->depth != 2 || !walk_ended("outermost"))
			return false;
	return true;
}

static void test_own_tables(void)
{
	struct generated whole = map_text(file), narrow = map_text(file), gap = map_text(file), beside = map_text(file);
	struct registration line;

	register_own(&whole, FUNCTION_OFFSET, 0, TEXT_SIZE);
	register_own(&narrow, FUNCTION_OFFSET, FUNCTION_OFFSET, FUNCTION_SIZE);
	register_own(&gap, 0, 0, TEXT_SIZE);
	register_own(&beside, 0, 0, FUNCTION_SIZE);

	check(own_rule_is_used(&whole), "the process's own rule wins");
	check(own_rule_is_used(&narrow), "also from a range within the lent one");
	check(walks_through(&gap), "the lent one serves where the process's table has none");
	check(walks_through(&beside), "and beside its range");
	check(find_registered(whole.text, &line) && !strcmp(line.state, "ok"), "/proc/PID/sframe shows its own");
	check(find_registered(beside.text + FUNCTION_SIZE, &line) && !strcmp(line.state, "lent") &&
	      line.text_start == (uintptr_t)beside.text + FUNCTION_SIZE, "and the lent one only beside it");
}

/* Once the wrong rule has been used, and cached if the kernel could copy its table. */
static void test_table_in_file(const char *what, bool is_copied)
{
	int stale = write_text(memfd_create("stale", 0));
	uint8_t *table = map(NULL, PAGE, PROT_READ | PROT_WRITE);
	struct stacktrace_loan loan = describe_loan(stale, 0);
	struct generated mapped = map_text(stale);
	struct registration line;
	void *writable = NULL;
	int nr_whole = 0;

	build_own(table, FUNCTION_OFFSET - 3 * (int64_t)PAGE);
	require(pwrite(stale, table, PAGE, 3 * PAGE) > 0);
	if (!is_copied)
		writable = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, stale, 0);
	require(!setup(STACKTRACE_REGISTER_SFRAME, mapped.text + 3 * PAGE, PAGE, mapped.text, TEXT_SIZE));
	for (int warm = 0; warm < 2; warm++)
		require(!usleep(200000) && own_rule_is_used(&mapped));
	require(!writable || !munmap(writable, PAGE));

	require(!begin_loan(lender, stale, &loan.ticket) && !fill_loan(lender, &loan));
	for (int i = 0; i < 10; i++)
		nr_whole += walks_through(&mapped);
	check_equal(nr_whole, 10, "a lent table overrules the file's own, %s", what);
	check(function_is_cached(&mapped), "and its rules are cached, %s", what);
	check(find_registered(mapped.text, &line) && !strcmp(line.state, "lent") &&
	      line.table_start == (uintptr_t)mapped.text + 3 * PAGE, "/proc/PID/sframe says so, %s", what);

	((struct stacktrace_segment *)loan.segments)->table_offset += PAGE;
	require(!replace_table(lender, &loan));
	check(own_rule_is_used(&mapped), "but only where it has a rule, %s", what);
}

static atomic_bool is_done;

static void *change_mappings(void *unused)
{
	while (!is_done)
		munmap(mmap(NULL, 64 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), 64 * PAGE);
	return unused;
}

static void test_busy_mappings(void)
{
	struct walk_source source = open_walks(0, GETPPID);
	size_t depth = 0, same = 0;
	pthread_t thread;

	require(!pthread_create(&thread, NULL, change_mappings, NULL));
	for (int i = 0; i < 2000; i++) {
		call_generated(&code, (void (*)(void))getppid);
		require(take_walk(&source, &kernel_walk));
		depth = depth ?: kernel_walk.depth;
		same += kernel_walk.depth == depth && walk_ended("outermost") && !kernel_walk.guesses;
	}
	is_done = true;
	pthread_join(thread, NULL);
	close_walks(&source);
	check_equal(same, 2000, "walks while another thread changes the mappings");
}

static void test_ending(void)
{
	int second = open_lender(), ready[2];
	pid_t child;
	char byte;

	require(!lend(second, file));
	close(lender);
	check(walks_through(&code), "a second lender's table outlasts the first's");
	close(second);
	check(!walks_through(&code) && !is_shown(), "closing takes the table back");

	require(!pipe(ready));
	child = fork();
	if (!child)
		_exit(lend(open_lender(), file) || write(ready[1], "", 1) != 1 || pause());
	require(read(ready[0], &byte, 1) == 1 && walks_through(&code));
	require(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
	check(!walks_through(&code), "so does the lender's death");
}

int main(void)
{
	file = write_text(memfd_create("text", 0));
	code = map_text(file);
	lender = open_lender();
	check(!walks_through(&code), "without a table, the function cuts a walk");
	require(!lend(lender, file));

	test_sharing();
	test_parts();
	if (!BY_MODULE) {
		test_own_tables();
		test_table_in_file("copied", true);
		test_table_in_file("not copied", false);
	}
	test_busy_mappings();
	test_ending();
	return checks_done();
}
