// SPDX-License-Identifier: GPL-3.0-or-later
/* What bounds a walk, and what it will not read. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"
#include "generated.h"
#include "stack.h"
#include "table.h"

#define MOST_ROWS 65535
#define MOST_READS ((13 << 20) / 50)

/* Two take turns, since a walk keeps the last rule that it has read. */
static struct generated slow[2];
static int calls_left;

static void call_again(void)
{
	if (calls_left--)
		call_generated(&slow[calls_left % 2], call_again);
	else
		capture_walk();
	__asm__ volatile("");
}

/* Every row of the function is the one for its call, so a look-up reads them all. */
static void register_slowest_table(struct generated code)
{
	enum { ROW = 4, ATTRIBUTES = HEADER_SIZE + 16, ROWS = ATTRIBUTES + 5, SIZE = ROWS + MOST_ROWS * ROW };
	uint8_t *table = map(NULL, SIZE, PROT_READ | PROT_WRITE);
	const struct function_spec function = {
		.start = code.text + FUNCTION_OFFSET - table, .size = FUNCTION_SIZE,
		.nr_rows = 1, .rows = { { 0, ROW_SP, 0, 2, { 48, -16 } } },
	};

	build_table(table, &(struct table_spec){ 3, TABLE_SORTED, ABI_AMD64, 0, 1, &function });
	for (int row = 1; row < MOST_ROWS; row++)
		memcpy(table + ROWS + row * ROW, table + ROWS, ROW);
	memcpy(table + ATTRIBUTES, &(uint16_t){ MOST_ROWS }, 2);
	memcpy(table + AT_ROWS_SIZE, &(uint32_t){ SIZE - ATTRIBUTES }, 4);
	require(!register_unread(table, SIZE, code.text, TEXT_SIZE));
}

static void test_work(void)
{
	for (int i = 0; i < 2; i++)
		register_slowest_table(slow[i] = generate());

	calls_left = 2;
	call_again();
	check(walk_ended("outermost"), "a function can have 65,535 rows");
	calls_left = 200;
	call_again();
	check(walk_ended("depth-limit") && kernel_walk.depth <= 2 * (MOST_READS / MOST_ROWS) + 3,
	      "a walk ends when it has used up its budget");

	walks_at_once = true;
	calls_left = 2;
	call_again();
	walks_at_once = false;
	check(kernel_walk.depth == 3, "one at the time of the event has less");
}

static void *signal_trampoline(void)
{
	struct sigaction action = { .sa_handler = SIG_IGN };

	require(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR1, NULL, &action));
	return action.sa_restorer;
}

static __attribute__((noipa)) void *a_return_address(void)
{
	return __builtin_return_address(0);
}

static void test_loops(void *untabled_return)
{
	struct { void *caller, *return_address; ucontext_t context; } stack = { &stack, untabled_return };

	capture_from(&stack, &stack);
	check(kernel_walk.depth == 2, "a frame record that points to itself");

	stack.return_address = signal_trampoline();
	stack.context.uc_mcontext.gregs[REG_RIP] = (greg_t)stack.return_address;
	stack.context.uc_mcontext.gregs[REG_RSP] = (greg_t)&stack.context;
	capture_from(&stack, &stack);
	check(kernel_walk.depth == 510 && walk_ended("depth-limit"), "a signal frame that does");
}

/* Go's frame pointers lead from the thread's stack to that of a goroutine, and OCaml's from fiber to fiber. */
static void test_lower_stacks(void *untabled_return)
{
	static void *lower[20][64];
	void *upper[2] = { lower[19], untabled_return };

	for (int i = 0; i < 20; i++) {
		lower[i][0] = i ? lower[i - 1] : NULL;
		lower[i][1] = untabled_return;
	}
	capture_from(upper, upper);
	check(kernel_walk.depth == 22, "frame pointers can lead through many small, lower stacks");
	lower[19][0] = upper;
	capture_from(upper, upper);
	check(kernel_walk.depth == 4, "but not round a loop");
	lower[19][0] = NULL;
	lower[19][1] = call_again;
	capture_from(upper, upper);
	check(kernel_walk.depth == 2, "nor to a pointer to a function");
}

static bool gives_away(void *const *record)
{
	capture_from(record, record);
	return kernel_walk.depth > 1;
}

/* Only addresses of code are recorded at all, so the secret is one. */
static void test_secrets(void)
{
	void **record = map(NULL, PAGE, PROT_READ | PROT_WRITE);
	int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

	record[1] = a_return_address();
	check(gives_away(record) && kernel_walk.frames[1] == (uintptr_t)record[1], "a readable word is recorded");
	require(!mprotect(record, PAGE, PROT_NONE));
	check(!gives_away(record), "not under PROT_NONE");
	require(key >= 0 && !pkey_mprotect(record, PAGE, PROT_READ, key));
	check(!gives_away(record), "not under a protection key");
	require(!pkey_set(key, 0));
	check(gives_away(record), "until the thread opens that");
	require(!pkey_mprotect(record, PAGE, PROT_READ, 0) && !mprotect(record, PAGE, PROT_EXEC));
	check(!gives_away(record), "not in execute-only memory");
	check(!gives_away((void *)0xffffffff81000000) && !gives_away((void *)0xffff888000100000),
	      "nor anything of the kernel's");
}

int main(void)
{
	test_work();
	test_loops(generate().text + FUNCTION_OFFSET + 9);
	test_lower_stacks(generate().text + FUNCTION_OFFSET + 9);
	test_secrets();
	return checks_done();
}
