// SPDX-License-Identifier: GPL-3.0-or-later
#include <linux/sframe_device.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "loan.h"
#include "table.h"

int write_text(int fd)
{
	static const uint8_t function[FUNCTION_SIZE] = NATIVE_FUNCTION;

	require(!ftruncate(fd, TEXT_SIZE) && pwrite(fd, function, sizeof(function), FUNCTION_OFFSET) > 0);
	return fd;
}

struct generated map_text(int fd)
{
	void *text = mmap(NULL, TEXT_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	require(text != MAP_FAILED);
	return (struct generated){ text };
}

struct stacktrace_loan describe_loan(int fd, uint64_t ticket)
{
	const int64_t table_offset = -12345;
	const struct function_spec spec = { .start = FUNCTION_OFFSET - table_offset, .size = FUNCTION_SIZE, NATIVE_ROWS };
	static struct stacktrace_segment segment;
	static uint8_t table[1 << 22];

	segment = (struct stacktrace_segment){ 0, TEXT_SIZE, table_offset };
	return (struct stacktrace_loan){
		.ticket = ticket, .fd = fd, .segments = (uintptr_t)&segment, .nr_segments = 1,
		.table_start = (uintptr_t)table,
		.table_length = build_table(table, &(struct table_spec){ 3, TABLE_SORTED, NATIVE_ABI, 0, 1, &spec }),
	};
}

static long call(int op, int lender, unsigned long first, unsigned long second)
{
	long result = sframe_lending_call(op, lender, first, second, 0);

	return result < 0 ? -errno : result;
}

long open_lender(void)
{
	return call(STACKTRACE_OPEN_LENDER, 0, 0, 0);
}

long begin_loan(int lender, int fd, void *ticket)
{
	return call(STACKTRACE_BEGIN_LOAN, lender, fd, (uintptr_t)ticket);
}

long fill_loan(int lender, const struct stacktrace_loan *loan)
{
	return call(STACKTRACE_LEND_SFRAME, lender, (uintptr_t)loan, sizeof(*loan));
}

long lend(int lender, int fd)
{
	struct stacktrace_loan loan = describe_loan(fd, 0);
	long begun = begin_loan(lender, fd, &loan.ticket);

	return begun < 0 ? begun : fill_loan(lender, &loan) ?: begun;
}

struct stacktrace_mapping describe_mapping(const struct generated *code)
{
	return (struct stacktrace_mapping){ (uintptr_t)code->text, (uintptr_t)code->text + TEXT_SIZE, getpid() };
}

long begin_mapped_loan(int lender, struct stacktrace_mapping *mapping)
{
	return call(STACKTRACE_BEGIN_MAPPED_LOAN, lender, (uintptr_t)mapping, sizeof(*mapping));
}

long replace_table(int lender, const struct stacktrace_loan *loan)
{
	long result = sframe_lending_call(STACKTRACE_LEND_SFRAME, lender, (uintptr_t)loan, sizeof(*loan),
					  STACKTRACE_LOAN_REPLACE);

	return result < 0 ? -errno : result;
}

long lend_mapped(int lender, const struct generated *code)
{
	struct stacktrace_mapping mapping = describe_mapping(code);
	long begun = begin_mapped_loan(lender, &mapping), result;
	struct stacktrace_loan loan = describe_loan(mapping.fd, mapping.ticket);

	if (begun < 0)
		return begun;
	result = replace_table(lender, &loan);
	close(mapping.fd);
	return result ?: begun;
}

long lender_figure(int lender, const char *name)
{
	char line[128];
	long figure = -1;
	FILE *info;

	snprintf(line, sizeof(line), "/proc/self/fdinfo/%d", lender);
	info = fopen(line, "r");
	require(info);
	while (fgets(line, sizeof(line), info))
		if (!strncmp(line, name, strlen(name)))
			figure = atol(strchr(line, ':') + 1);
	fclose(info);
	return figure;
}
