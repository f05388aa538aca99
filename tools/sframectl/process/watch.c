// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A timer on each thread asks for walks, and the tracepoint
 * sframe:sframe_walk, on each processor, says how they ended.  These are perf
 * events, so nothing is left behind whatever happens to us.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process/module.h"
#include "process/process.h"
#include "process/rings.h"
#include "process/watch.h"
#include "util/allocate.h"
#include "util/clock.h"

#define SAMPLE_PERIOD_NS 2000000
#define READ_PERIOD_US 20000
#define RING_PAGES 16

struct sample {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint32_t size;
	struct {
		uint64_t common, ip;
		uint32_t end, frames, guesses;
	} __attribute__((packed)) event;
};

typedef VECTOR(int) descriptor_list;

struct collector {
	pid_t pid;
	struct watch *watch;
};

static bool read_tracepoint_id(uint64_t *id, struct problem *problem)
{
	FILE *file = fopen("/sys/kernel/tracing/events/sframe/sframe_walk/id", "re");
	char text[24] = "";

	if (!file && errno == ENOENT)
		return fail(problem, "tracefs is not mounted at /sys/kernel/tracing");
	if (!file)
		return fail_errno(problem, "cannot read /sys/kernel/tracing");
	*id = strtoull(fgets(text, sizeof(text), file) ?: "", NULL, 10);
	fclose(file);
	return true;
}

static bool open_tracepoint(ring_list *rings, uint64_t id, struct problem *problem)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT, .config = id, .sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_RAW,
	};

	return open_rings(rings, &attr, RING_PAGES, "the tracepoint", problem);
}

/* A deferred walk goes deeper.  Before 6.19 there are none, and the headers have no name for the flag. */
static int open_timer(struct perf_event_attr attr, pid_t thread)
{
#ifdef HAVE_STRUCT_PERF_EVENT_ATTR_DEFER_CALLCHAIN
	attr.defer_callchain = strverscmp(kernel_release(), "6.19") >= 0;
#endif
	return syscall(SYS_perf_event_open, &attr, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The samples themselves go nowhere. */
static bool open_timers(descriptor_list *timers, pid_t pid, struct problem *problem)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SAMPLE_PERIOD_NS, .sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_callchain_kernel = 1, .inherit = 1, .inherit_thread = 1,
	};
	thread_list threads = { 0 };
	bool ok = list_threads(pid, &threads) || fail_errno(problem, "cannot list its threads");

	for (size_t i = 0; ok && i < threads.count; i++) {
		int fd = open_timer(attr, threads.items[i]);

		if (fd >= 0)
			*vector_add(timers) = fd;
		else if (errno != ESRCH)
			ok = fail_errno(problem, "cannot sample its threads");
	}
	free(threads.items);
	return ok;
}

static void collect(const struct perf_event_header *record, void *data)
{
	const struct sample *sample = (const void *)record;
	const struct collector *collector = data;

	/* A return address can lie just beyond its mapping. */
	if (record->type == PERF_RECORD_SAMPLE && (pid_t)sample->pid == collector->pid)
		*vector_add(&collector->watch->walks) = (struct walk_end){
			sample->event.ip - (sample->event.frames > 1), sample->event.end,
			sample->event.frames, sample->event.guesses
		};
}

static void allow_a_descriptor_per_thread(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

bool watch_process(struct watch *watch, pid_t pid, double seconds, struct problem *problem)
{
	descriptor_list timers = { 0 };
	ring_list rings = { 0 };
	uint64_t id = 0;
	bool ok;

	allow_a_descriptor_per_thread();
	ok = read_tracepoint_id(&id, problem) && open_tracepoint(&rings, id, problem) &&
	     open_timers(&timers, pid, problem);

	for (double end = now() + seconds; ok && now() < end;) {
		usleep(READ_PERIOD_US);
		drain_rings(&rings, collect, &(struct collector){ pid, watch });
	}

	close_rings(&rings);
	vector_for_each(fd, &timers)
		close(*fd);
	free(timers.items);
	return ok;
}
