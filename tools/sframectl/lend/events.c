// SPDX-License-Identifier: GPL-3.0-or-later
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lend/events.h"
#include "lend/scan.h"
#include "lend/subjects.h"
#include "util/allocate.h"
#include "util/clock.h"

#define MOST_RING_PAGES 32

struct fork_record {
	struct perf_event_header header;
	uint32_t pid, parent;
};

struct mmap_record {
	struct perf_event_header header;
	uint32_t pid, thread;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct event {
	double time;
	pid_t pid;
	pid_t parent;			/* Of a birth. */
	pid_t thread;			/* That has made the mapping, or 0 for a birth. */
	struct mapping mapping;
	bool is_put_off;		/* Never twice: in a time namespace, our clock is not the kernel's. */
};

/*
 * The rings of perf record take all the locked memory that a user gets for each processor.
 * So as much as ours take counts against its limit, and they take at most half of that.
 */
static size_t ring_pages(void)
{
	size_t pages = MOST_RING_PAGES, for_each_page = sysconf(_SC_NPROCESSORS_ONLN) * sysconf(_SC_PAGESIZE);
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	while (geteuid() && pages > 1 && (1 + pages) * for_each_page > limit.rlim_cur / 2)
		pages /= 2;
	return pages;
}

bool open_events(struct events *events, struct problem *problem)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
		.mmap = 1, .mmap2 = 1, .task = 1,
		.sample_id_all = 1, .sample_type = PERF_SAMPLE_TIME, .use_clockid = 1, .clockid = CLOCK_MONOTONIC,
		.watermark = 1, .wakeup_watermark = 1, .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
	};

	return open_rings(&events->rings, &attr, ring_pages(), "perf's events for new mappings", problem);
}

void close_events(struct events *events)
{
	close_rings(&events->rings);
	vector_for_each(event, &events->pending)
		free(event->mapping.path);
	free(events->pending.items);
	*events = (struct events){ 0 };
}

/* The clock of such an event has stopped. */
static bool has_dead_event(const struct events *events)
{
	vector_for_each(ring, &events->rings) {
		struct { uint64_t count, time; } first, second;

		if (read(ring->fd, &first, sizeof(first)) < 0 || usleep(1) || read(ring->fd, &second, sizeof(second)) < 0 ||
		    first.time == second.time)
			return true;
	}
	return false;
}

bool renew_events(struct events *events, struct problem *problem)
{
	if (events->rings.count == (size_t)sysconf(_SC_NPROCESSORS_ONLN) && !has_dead_event(events))
		return true;
	close_rings(&events->rings);
	events->rings = (ring_list){ 0 };
	events->has_lost_some = true;
	return open_events(events, problem);
}

/* Each record ends with its time. */
static void take_record(const struct perf_event_header *header, void *data)
{
	double time = ((const uint64_t *)header)[header->size / sizeof(uint64_t) - 1] / 1e9;
	const struct fork_record *birth = (const void *)header;
	const struct mmap_record *map = (const void *)header;
	struct events *events = data;

	if (header->type == PERF_RECORD_LOST)
		events->has_lost_some = true;
	else if (header->type == PERF_RECORD_FORK && birth->pid != birth->parent)
		*vector_add(&events->pending) = (struct event){ .time = time, .pid = birth->pid, .parent = birth->parent };
	else if (header->type == PERF_RECORD_MMAP2 && map->inode && map->thread)
		*vector_add(&events->pending) = (struct event){
			.time = time, .pid = map->pid, .thread = map->thread,
			.mapping = {
				.start = map->start, .end = map->start + map->length, .offset = map->offset,
				.is_executable = true, .is_shared = map->flags & MAP_SHARED,
				.device = makedev(map->major, map->minor), .inode = map->inode,
				.path = allocated(strdup(map->path)),
			},
		};
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct event *)a)->time, ((const struct event *)b)->time);
}

/*
 * A birth has to be known before what the child does, which may be in a ring that
 * was read later.  So only what happened before any ring was read is in order.
 */
void handle_events(struct events *events, struct tasks *tasks, struct misses *misses)
{
	double began = now();
	size_t kept = 0;

	drain_rings(&events->rings, take_record, events);
	vector_sort(&events->pending, by_time);
	vector_for_each(event, &events->pending) {
		if (event->time > began && !event->is_put_off) {
			event->is_put_off = true;
			events->pending.items[kept++] = *event;
			continue;
		}
		if (!event->thread) {
			note_birth(event->pid, event->parent);
		} else if (is_subject(event->pid)) {
			offer_mapping(tasks, event->pid, event->thread, &event->mapping);
			note_new_code(misses, event->pid);
		}
		free(event->mapping.path);
	}
	events->pending.count = kept;
}
