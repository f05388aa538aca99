// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Stacks and tables that make a walk at the time of an event as dear as they can.  For each,
 * print the frames and the instructions of one walk, and by how much sampling slows the
 * process.  Time has to be counted in instructions.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "loan.h"
#include "stack.h"
#include "table.h"

#define DEPTH 127
#define SAMPLES_A_SECOND 10000

/* About as many as a process can have; they make each search deep. */
#define NR_MAPPINGS 60000
#define NR_RANGES 60000

#define NR_FUNCTIONS 100000
#define FUNCTION_ROOM 16
#define MOST_ROWS 65535
#define ROW_SIZE 4

static struct { void *caller, *return_address; ucontext_t context; } signal_frames[DEPTH];
static void *records[DEPTH][2];

/* Count down from COUNT, with RECORD for a stack and a frame pointer, and without a rule. */
void spin_on(void *record, long count);
__asm__("spin_on: mov %rbp, %rdx; mov %rsp, %rcx; mov %rdi, %rbp; mov %rdi, %rsp; 1: dec %rsi; jnz 1b;"
	"mov %rdx, %rbp; mov %rcx, %rsp; ret");

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* A table whose pages are to be unmapped before each walk, if any. */
static uint8_t *cold_table;
static size_t cold_size;

/* The least of a few, since a timer can land in one. */
static long time_call(void *record)
{
	long least = -1;

	for (int i = 0; i < 7; i++) {
		long took;

		require(!cold_table || !madvise(cold_table, cold_size, MADV_DONTNEED));
		took = now();
		getppid_from(record, record);
		took = now() - took;
		least = least < 0 || took < least ? took : least;
	}
	return least;
}

static double slowdown(void *record)
{
	enum { COUNT = 5000000 };
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / SAMPLES_A_SECOND, .sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_kernel = 1, .exclude_callchain_kernel = 1,
	};
	int event = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	long took = now();

	require(event >= 0);
	spin_on(record, COUNT);
	took = now() - took;
	close(event);
	return took / (2.0 * COUNT);
}

static void report(const char *name, void *record)
{
	long untraced = time_call(record), traced;
	struct walk_source source = open_bare_walks(0, GETPPID, false);

	traced = time_call(record);
	require(take_walk(&source, &kernel_walk));
	close_walks(&source);
	printf("%s: %zu frames, %ld instructions, %.1f times as slow\n", name, kernel_walk.depth,
	       traced - untraced, slowdown(record));
}

static void link_records(uint8_t *first, size_t distance)
{
	for (int i = 0; i < DEPTH; i++) {
		records[i][0] = records[i + 1 < DEPTH ? i + 1 : i];
		records[i][1] = first + i * distance;
	}
}

/* Executable memory in which every address follows a call. */
static uint8_t *map_calls(size_t size)
{
	return memset(map(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC), 0xe8, size);
}

/* A table for COUNT functions at TEXT, whose frames are frame records. */
static size_t describe(uint8_t *table, const uint8_t *text, uint32_t count, uint32_t size)
{
	struct function_spec *functions = map(NULL, count * sizeof(*functions), PROT_READ | PROT_WRITE);
	size_t table_size;

	for (uint32_t i = 0; i < count; i++)
		functions[i] = (struct function_spec){
			.start = text + (size_t)i * size - table, .size = size,
			.nr_rows = 1, .rows = { { 0, ROW_FP, 0, 2, { 16, -16 } } },
		};
	table_size = build_table(table, &(struct table_spec){ 3, TABLE_SORTED, ABI_AMD64, 0, count, functions });
	munmap(functions, count * sizeof(*functions));
	return table_size;
}

static void move_to_file(uint8_t *table, size_t size)
{
	int file = memfd_create("table", 0);

	require(write(file, table, size) == (ssize_t)size);
	require(mmap(table, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == table);
	cold_table = table;
	cold_size = size;
}

static void forget(uint8_t *table)
{
	require(!unregister(table));
	cold_table = NULL;
}

static void try_large_table(void)
{
	enum { TEXT = NR_FUNCTIONS * FUNCTION_ROOM, ROOM = NR_FUNCTIONS * 32 };
	uint8_t *text = map_calls(TEXT), *table = map(NULL, ROOM, PROT_READ | PROT_WRITE);
	size_t size = describe(table, text, NR_FUNCTIONS, FUNCTION_ROOM);

	link_records(text + 8, NR_FUNCTIONS / DEPTH * FUNCTION_ROOM);
	require(!register_unread(table, size, text, TEXT));
	report("a writable table", records);
	forget(table);
}

/* Every row is for the function's start, so a look-up reads them all.  The other frames stay. */
static void try_many_rows(void)
{
	enum { ATTRIBUTES = HEADER_SIZE + 16, ROWS = ATTRIBUTES + 5, SIZE = ROWS + MOST_ROWS * ROW_SIZE };
	uint8_t *text = map_calls(PAGE), *table = map(NULL, SIZE, PROT_READ | PROT_WRITE);

	describe(table, text, 1, PAGE);
	for (int row = 1; row < MOST_ROWS; row++)
		memcpy(table + ROWS + row * ROW_SIZE, table + ROWS, ROW_SIZE);
	memcpy(table + ATTRIBUTES, &(uint16_t){ MOST_ROWS }, 2);
	memcpy(table + AT_ROWS_SIZE, &(uint32_t){ SIZE - ATTRIBUTES }, 4);

	records[0][1] = text + 8;
	require(!register_unread(table, SIZE, text, PAGE));
	report("65,535 rows", records);

	move_to_file(table, SIZE);
	require(!register_unread(table, SIZE, text, PAGE));
	report("the same in the page cache", records);

	require(!mprotect(table, SIZE, PROT_NONE));
	report("the same unreadable", records);
	forget(table);
}

/* Each frame is in another mapping, and then also in another range. */
static void try_scattered_code(void)
{
	uint8_t *text = map(NULL, NR_MAPPINGS * PAGE, PROT_READ | PROT_EXEC);
	uint8_t *table = map(NULL, PAGE, PROT_READ | PROT_WRITE);
	const size_t distance = NR_MAPPINGS / DEPTH * PAGE;

	for (size_t i = 1; i < NR_MAPPINGS; i += 2)
		require(!mprotect(text + i * PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
	link_records(text + 16, distance);
	report("60,000 mappings", records);

	describe(table, text, 1, 1);
	for (size_t i = 0; i < NR_RANGES; i++)
		require(!register_unread(table, PAGE, text + i * PAGE, PAGE));
	report("and as many ranges", records);
}

static void try_signal_frames(void)
{
	struct sigaction action = { .sa_handler = SIG_IGN };

	require(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR1, NULL, &action));
	for (int i = 0; i < DEPTH; i++) {
		greg_t *registers = signal_frames[i].context.uc_mcontext.gregs;

		signal_frames[i].return_address = action.sa_restorer;
		registers[REG_RIP] = (greg_t)action.sa_restorer;
		registers[REG_RSP] = (greg_t)&signal_frames[(i + 1) % DEPTH].context;
	}
	report("signal frames", signal_frames);
}

/* A list that never ends, and paths that have all their loads. */
static void try_names(void)
{
	static void *self = &self, *functions[DEPTH], *list[2] = { list, functions };
	const struct stacktrace_path longest = { STACKTRACE_MAX_LOADS, { 0 }, ~0ULL };
	struct stacktrace_runtime runtime = {
		.hosts = { { 0, ~0ULL } }, .origin = (uintptr_t)list, .heads = { longest },
		.marks = { longest, longest, longest, longest, longest }, .nr_marks = STACKTRACE_MAX_MARKS,
		.entry_state = 1, .function = sizeof(void *), .flags = STACKTRACE_ENTRY_IN_FRAME, .pid = getpid(),
	};
	const int lender = open_lender();

	functions[0] = self;
	require(lender >= 0 && !stacktrace_setup(STACKTRACE_READ_MISSES, lender, 0, 0, STACKTRACE_MISSES_OF_NAMES));
	link_records(map_calls(PAGE) + 8, FUNCTION_ROOM);
	require(!stacktrace_setup(STACKTRACE_LEND_RUNTIME, lender, (uintptr_t)&runtime, sizeof(runtime), 0));
	report("a circle of interpreted frames", records);

	runtime.marks[0].mask = 0;
	require(!stacktrace_setup(STACKTRACE_LEND_RUNTIME, lender, (uintptr_t)&runtime, sizeof(runtime), 0));
	report("the same without names", records);
	close(lender);
}

int main(void)
{
	/* The stock walk's dearest is a full stack, or one whose last record cannot be read. */
	link_records(map_calls(PAGE) + 8, FUNCTION_ROOM);
	records[DEPTH - 3][0] = map(NULL, PAGE, PROT_NONE);
	set_sysctl(0);
	report("stock", records);
	set_sysctl(1);
	report("frame pointers", records);

	try_names();
	try_large_table();
	try_signal_frames();
	try_scattered_code();
	try_many_rows();
	return 0;
}
