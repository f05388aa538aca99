/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Call a function through known callers, and see if perf records them.
 */
#ifndef SAMPLER_H
#define SAMPLER_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_PAGES	16

/* The return addresses of the last call_through(), innermost first. */
static __u64 callers[2];

/* Each stores after its call, which is therefore no tail call. */
static __attribute__((noipa)) void inner(void (*action)(void))
{
	action();
	callers[0] = (unsigned long)__builtin_return_address(0);
}

static __attribute__((noipa)) void middle(void (*action)(void))
{
	inner(action);
	callers[1] = (unsigned long)__builtin_return_address(0);
}

static __attribute__((noipa)) void call_through(void (*action)(void))
{
	middle(action);
	asm volatile("");
}

/* Return -1 if tracefs cannot be read, or lacks the event. */
static inline int tracepoint_id(const char *name)
{
	char path[128];
	FILE *file;
	int id;

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
	file = fopen(path, "r");
	if (!file)
		return -1;
	if (fscanf(file, "%d", &id) != 1)
		id = -1;
	fclose(file);
	return id;
}

static inline int open_event(struct perf_event_attr attr, pid_t pid)
{
	attr.size = sizeof(attr);
	return syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
}

/* Record the user stack of @pid at each such event.  Return the ring, or MAP_FAILED. */
static inline struct perf_event_mmap_page *sample(pid_t pid, __u32 type, __u64 config, bool defer)
{
	int fd = open_event((struct perf_event_attr){
		.type = type, .config = config, .sample_period = 1,
		.sample_type = PERF_SAMPLE_CALLCHAIN, .exclude_callchain_kernel = 1,
		.defer_callchain = defer, .defer_output = defer,
	}, pid);

	return mmap(NULL, (1 + RING_PAGES) * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		    fd, 0);
}

/* Nothing is taken out of @ring, so it never wraps. */
static inline bool has_callers(const struct perf_event_mmap_page *ring)
{
	return memmem((const char *)ring + ring->data_offset,
		      __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE),
		      callers, sizeof(callers));
}

#endif /* SAMPLER_H */
