// SPDX-License-Identifier: GPL-3.0-or-later
#include <execinfo.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "stack.h"

#define RING_SIZE (9 * 4096UL)

struct deferred_record {
	struct perf_event_header header;
	uint64_t cookie;
	uint64_t depth;
	uint64_t frames[];
};

struct stack kernel_stack, true_stack;

/* Each getppid() of this thread then asks for a deferred walk. */
static int open_event(void)
{
	FILE *id = fopen("/sys/kernel/tracing/events/syscalls/sys_enter_getppid/id", "r");
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
		.defer_callchain = 1,
		.defer_output = 1,
	};
	int fd;

	require(id && fscanf(id, "%llu", &attr.config) == 1);
	fclose(id);
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	require(fd >= 0);
	return fd;
}

static void read_walk(const struct perf_event_mmap_page *ring)
{
	const char *data = (const char *)ring + ring->data_offset;
	const struct deferred_record *record;
	size_t offset = 0;

	do {
		require(offset < ring->data_head);
		record = (const void *)(data + offset);
		offset += record->header.size;
	} while (record->header.type != PERF_RECORD_CALLCHAIN_DEFERRED);

	require(record->depth && record->depth <= STACK_MAX);
	kernel_stack.depth = record->depth - 1;
	memcpy(kernel_stack.frames, record->frames + 1, kernel_stack.depth * sizeof(void *));
}

void capture_stacks(void)
{
	int fd = open_event();
	void *ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	long call = SYS_getppid;

	require(ring != MAP_FAILED);
	__asm__ volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
	read_walk(ring);
	munmap(ring, RING_SIZE);
	close(fd);

	true_stack.depth = backtrace(true_stack.frames, STACK_MAX) - 1;
	memmove(true_stack.frames, true_stack.frames + 1, true_stack.depth * sizeof(void *));
}

static void print_stack(const char *label, const struct stack *stack)
{
	printf("%s:\n", label);
	fflush(stdout);
	backtrace_symbols_fd(stack->frames, stack->depth, STDOUT_FILENO);
}

bool kernel_stack_is_cut_at(size_t depth)
{
	if (kernel_stack.depth == depth && depth <= true_stack.depth &&
	    !memcmp(kernel_stack.frames, true_stack.frames, depth * sizeof(void *)))
		return true;
	print_stack("kernel", &kernel_stack);
	print_stack("backtrace", &true_stack);
	return false;
}

bool kernel_stack_is_true(void)
{
	return kernel_stack_is_cut_at(true_stack.depth);
}
