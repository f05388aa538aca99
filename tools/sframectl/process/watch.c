// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A timer on each thread asks for deferred walks, and the tracepoint
 * sframe:sframe_walk, on each processor, says how they ended.  These are perf
 * events, so nothing is left behind whatever happens to us.
 */
#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "process/watch.h"
#include "util/allocate.h"

#ifdef HAVE_STRUCT_PERF_EVENT_ATTR_DEFER_CALLCHAIN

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

struct events {
	VECTOR(int) descriptors;
	VECTOR(struct perf_event_mmap_page *) rings;
	size_t ring_size;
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

static int open_event(struct events *events, struct perf_event_attr *attr, pid_t thread, int cpu)
{
	int fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0)
		*vector_add(&events->descriptors) = fd;
	return fd;
}

static bool open_rings(struct events *events, uint64_t id, struct problem *problem)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT, .config = id, .sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_RAW,
	};
	long nr_cpus = sysconf(_SC_NPROCESSORS_CONF);

	events->ring_size = (1 + RING_PAGES) * sysconf(_SC_PAGESIZE);
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		int fd = open_event(events, &attr, -1, cpu);
		void *ring;

		if (fd < 0 && errno == ENODEV)
			continue;
		if (fd < 0)
			return fail_errno(problem, "cannot open the tracepoint");
		ring = mmap(NULL, events->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (ring == MAP_FAILED)
			return fail_errno(problem, "cannot map the tracepoint's buffer");
		*vector_add(&events->rings) = ring;
	}
	return true;
}

/* The samples themselves go nowhere. */
static bool open_timers(struct events *events, pid_t pid, struct problem *problem)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SAMPLE_PERIOD_NS, .sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_callchain_kernel = 1, .defer_callchain = 1, .inherit = 1, .inherit_thread = 1,
	};
	char *path = format_string("/proc/%d/task", pid);
	DIR *threads = opendir(path);
	const struct dirent *entry;
	bool ok = threads || fail_errno(problem, "cannot list its threads");

	while (ok && (entry = readdir(threads))) {
		pid_t thread = atoi(entry->d_name);

		if (thread && open_event(events, &attr, thread, -1) < 0 && errno != ESRCH)
			ok = fail_errno(problem, "cannot sample its threads");
	}
	if (threads)
		closedir(threads);
	free(path);
	return ok;
}

static void drain(struct perf_event_mmap_page *ring, pid_t pid, struct watch *watch)
{
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), tail = ring->data_tail;
	const char *data = (const char *)ring + ring->data_offset;
	struct sample sample;

	for (; tail < head; tail += sample.header.size) {
		size_t offset = tail % ring->data_size, first = MIN(sizeof(sample), ring->data_size - offset);

		memcpy(&sample, data + offset, first);
		memcpy((char *)&sample + first, data, sizeof(sample) - first);
		/* A return address can lie just beyond its mapping. */
		if (sample.header.type == PERF_RECORD_SAMPLE && (pid_t)sample.pid == pid)
			*vector_add(&watch->walks) = (struct walk_end){
				sample.event.ip - (sample.event.frames > 1), sample.event.end, sample.event.guesses
			};
	}
	__atomic_store_n(&ring->data_tail, tail, __ATOMIC_RELEASE);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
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
	struct events events = { 0 };
	uint64_t id = 0;
	bool ok;

	allow_a_descriptor_per_thread();
	ok = read_tracepoint_id(&id, problem) && open_rings(&events, id, problem) &&
	     open_timers(&events, pid, problem);

	for (double end = now() + seconds; ok && now() < end;) {
		usleep(READ_PERIOD_US);
		vector_for_each(ring, &events.rings)
			drain(*ring, pid, watch);
	}

	vector_for_each(ring, &events.rings)
		munmap(*ring, events.ring_size);
	vector_for_each(fd, &events.descriptors)
		close(*fd);
	free(events.rings.items);
	free(events.descriptors.items);
	return ok;
}

#else

bool watch_process(struct watch *watch, pid_t pid, double seconds, struct problem *problem)
{
	(void)watch, (void)pid, (void)seconds;
	return fail(problem, "this sframectl was built with kernel headers older than 6.19");
}

#endif
