// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>

#include "check.h"
#include "generated.h"
#include "stack.h"
#include "table.h"

#define RETURN_OFFSET 9

static const uint8_t function[FUNCTION_SIZE] = {
	0x55,			/* push %rbp */
	0x31, 0xed,		/* xor %ebp, %ebp */
	0x48, 0x83, 0xec, 0x20,	/* sub $32, %rsp */
	0xff, 0xd7,		/* call *%rdi */
	0x48, 0x83, 0xc4, 0x20,	/* add $32, %rsp */
	0x5d,			/* pop %rbp */
	0xc3,			/* ret */
};

struct generated generate(void)
{
	struct function_spec spec = {
		.size = FUNCTION_SIZE, .nr_rows = 4, .rows = {
			{ 0, ROW_SP, 0, 1, { 8 } },
			{ 1, ROW_SP, 0, 2, { 16, -16 } },
			{ 7, ROW_SP, 0, 2, { 48, -16 } },
			{ 13, ROW_SP, 0, 2, { 16, -16 } },
		},
	};
	struct generated code;

	code.text = mmap(NULL, TEXT_SIZE + 3 * PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(code.text != MAP_FAILED);
	code.table = code.text + TEXT_SIZE + PAGE;
	memcpy(code.text + FUNCTION_OFFSET, function, sizeof(function));
	require(!mprotect(code.text, TEXT_SIZE, PROT_READ | PROT_EXEC));
	require(!munmap(code.text + TEXT_SIZE, PAGE) && !munmap(code.table + PAGE, PAGE));

	spec.start = code.text + FUNCTION_OFFSET - code.table;
	code.table_size = build_table(code.table, &(struct table_spec){
		3, TABLE_SORTED, ABI_AMD64, 0, 1, &spec });
	return code;
}

static inline __attribute__((always_inline)) void capture_under(const struct generated *code)
{
	((void (*)(void (*)(void)))(code->text + FUNCTION_OFFSET))(capture_stacks);
}

const struct walk *walk_from(const struct generated *code)
{
	capture_under(code);
	return &kernel_walk;
}

bool walks_through(const struct generated *code)
{
	struct stack through;

	capture_under(code);
	through = kernel_stack;

	/* backtrace() cannot pass the function, so take the rest from outside it. */
	capture_stacks();
	return through.depth == true_stack.depth + 1 &&
	       through.frames[0] == code->text + FUNCTION_OFFSET + RETURN_OFFSET &&
	       !memcmp(through.frames + 2, true_stack.frames + 1,
		       (true_stack.depth - 1) * sizeof(void *));
}

long setup(int op, const void *table, size_t table_size, const void *text, size_t text_size)
{
	long result = stacktrace_setup(op, (unsigned long)table, table_size,
				       (unsigned long)text, text_size);

	return result < 0 ? -errno : result;
}

long register_text(const struct generated *code, size_t offset, size_t size)
{
	return setup(STACKTRACE_REGISTER_SFRAME, code->table, code->table_size,
		     code->text + offset, size);
}

long unregister(const void *table)
{
	return setup(STACKTRACE_UNREGISTER_SFRAME, table, 0, NULL, 0);
}

void set_sysctl(int value)
{
	FILE *file = fopen("/proc/sys/kernel/stacktrace_setup", "w");

	require(file);
	fprintf(file, "%d\n", value);
	require(!fclose(file));
}
