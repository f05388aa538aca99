// SPDX-License-Identifier: GPL-3.0-or-later
#include <fcntl.h>
#include <linux/sframe_device.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "stack.h"
#include "table.h"

void *map(void *addr, size_t size, int protection)
{
	addr = mmap(addr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | (addr ? MAP_FIXED : 0), -1, 0);
	require(addr != MAP_FAILED);
	return addr;
}

bool is_present(const void *addr)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	require(pread(pagemap, &entry, sizeof(entry), (uintptr_t)addr / PAGE * sizeof(entry)) > 0);
	close(pagemap);
	return entry >> 63;
}

static struct generated write_code(uint8_t *entry, uint8_t *table)
{
	static const uint8_t function[FUNCTION_SIZE] = NATIVE_FUNCTION;
	const struct function_spec spec = { .start = entry - table, .size = FUNCTION_SIZE, NATIVE_ROWS };

	memcpy(entry, function, sizeof(function));
	__builtin___clear_cache((char *)entry, (char *)entry + sizeof(function));
	return (struct generated){
		entry - FUNCTION_OFFSET, table,
		build_table(table, &(struct table_spec){ 3, TABLE_SORTED, NATIVE_ABI, 0, 1, &spec })
	};
}

struct generated generate(void)
{
	uint8_t *text = map(NULL, TEXT_SIZE + 3 * PAGE, PROT_READ | PROT_WRITE);
	struct generated code = write_code(text + FUNCTION_OFFSET, text + TEXT_SIZE + PAGE);

	require(!mprotect(text, TEXT_SIZE, PROT_READ | PROT_EXEC));
	require(!munmap(text + TEXT_SIZE, PAGE) && !munmap(code.table + PAGE, PAGE));
	return code;
}

struct generated generate_at(uint8_t *entry)
{
	return write_code(entry, map(NULL, PAGE, PROT_READ | PROT_WRITE));
}

const struct walk *walk_from(const struct generated *code)
{
	call_generated(code, capture_walk);
	return &kernel_walk;
}

bool walks_through(const struct generated *code)
{
	struct stack through;

	call_generated(code, capture_stacks);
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
	long result = sframe_lending_call(op, (uintptr_t)table, table_size, (uintptr_t)text, text_size);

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

long register_unread(const void *table, size_t table_size, const void *text, size_t text_size)
{
	struct stacktrace_sframe entry = { (uintptr_t)table, table_size, (uintptr_t)text, text_size };
	long result = setup(STACKTRACE_REGISTER_SFRAME_BATCH, &entry, 1, (void *)sizeof(entry), 0);

	return result < 0 ? result : entry.result;
}

void write_number(const char *path, int value)
{
	FILE *file = fopen(path, "w");

	require(file);
	fprintf(file, "%d\n", value);
	require(!fclose(file));
}
