// SPDX-License-Identifier: GPL-3.0-or-later
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "walks.h"

#define RING_SIZE (17UL * getpagesize())

/* The tracepoint's fields, after the 8 bytes that all have. */
struct walk_event {
	uint64_t common, ip;
	uint32_t end, frames, guesses, cached;
} __attribute__((packed));

union record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint64_t cookie, depth, frames[WALK_MAX];
	} deferred;
	struct {
		struct perf_event_header header;
		uint32_t size;
		struct walk_event event;
	} raw;
	struct {
		struct perf_event_header header;
		uint64_t depth, mark, frames[WALK_MAX];
	} chain;
};

/* By their numbers, which programs depend on. */
static const char *const ends[] = {
	"outermost", "no-table", "page-missing", "not-followable", "bad-table", "depth-limit",
};

bool walks_at_once, walks_only_at_once;

static __attribute__((constructor)) void read_environment(void)
{
	walks_at_once = getenv("WALK_AT_ONCE");
	walks_only_at_once = walks_at_once && !strcmp(getenv("WALK_AT_ONCE"), "only");
}

/* Return -1 if there is no such tracepoint. */
static int open_tracepoint(pid_t thread, const char *name, struct perf_event_attr attr)
{
	char path[256];
	FILE *id;
	int fd;

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
	id = fopen(path, "re");
	if (!id)
		return -1;
	require(fscanf(id, "%llu", &attr.config) == 1);
	fclose(id);

	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.sample_period = 1;
	fd = syscall(SYS_perf_event_open, &attr, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
	require(fd >= 0);
	return fd;
}

struct walk_source open_bare_walks(pid_t thread, const char *trigger, bool deferred)
{
	struct walk_source source = { .tracepoint = -1, .at_once = -1, .deferred = deferred };

	source.trigger = open_tracepoint(thread, trigger, (struct perf_event_attr){
		.sample_type = PERF_SAMPLE_CALLCHAIN, .exclude_callchain_kernel = 1,
		.defer_callchain = deferred, .defer_output = deferred,
	});
	source.ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, source.trigger, 0);
	require(source.ring != MAP_FAILED);
	return source;
}

struct walk_source open_walks(pid_t thread, const char *trigger)
{
	struct walk_source source = open_bare_walks(thread, trigger, !walks_only_at_once);

	if (walks_only_at_once)
		return source;
	source.tracepoint = open_tracepoint(thread, "sframe/sframe_walk", (struct perf_event_attr){
		.sample_type = PERF_SAMPLE_RAW,
	});
	require(source.tracepoint < 0 ||
		!ioctl(source.tracepoint, PERF_EVENT_IOC_SET_OUTPUT, source.trigger));

	source.at_once = !walks_at_once ? -1 : open_tracepoint(thread, trigger, (struct perf_event_attr){
		.sample_type = PERF_SAMPLE_CALLCHAIN, .exclude_callchain_kernel = 1,
	});
	require(source.at_once < 0 || !ioctl(source.at_once, PERF_EVENT_IOC_SET_OUTPUT, source.trigger));
	return source;
}

void close_walks(const struct walk_source *source)
{
	munmap(source->ring, RING_SIZE);
	close(source->trigger);
	if (source->tracepoint >= 0)
		close(source->tracepoint);
	if (source->at_once >= 0)
		close(source->at_once);
}

static void read_ring(const struct perf_event_mmap_page *ring, void *to, size_t size)
{
	const char *data = (const char *)ring + ring->data_offset;
	size_t offset = ring->data_tail % ring->data_size, to_end = ring->data_size - offset;

	memcpy(to, data + offset, size < to_end ? size : to_end);
	if (size > to_end)
		memcpy((char *)to + to_end, data, size - to_end);
}

static void take_chain(const union record *sample, struct walk *walk)
{
	/* There is none if a tracer has looked between the event and the deferred walk. */
	walk->depth = sample->chain.depth ? sample->chain.depth - 1 : 0;
	memcpy(walk->frames, sample->chain.frames, walk->depth * sizeof(uint64_t));
}

bool take_walk(const struct walk_source *source, struct walk *walk)
{
	struct perf_event_mmap_page *ring = source->ring;
	struct walk_event event = { 0 };
	union record record, at_once;

	walk->depth = at_once.chain.depth = 0;
	for (; ring->data_tail != __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	     ring->data_tail += record.header.size) {
		read_ring(ring, &record, sizeof(record.header));
		require(record.header.size <= sizeof(record) && record.header.type != PERF_RECORD_LOST);
		read_ring(ring, &record, record.header.size);

		/* The trigger's samples have a chain that begins with a context mark. */
		if (record.header.type == PERF_RECORD_SAMPLE && record.chain.mark < PERF_CONTEXT_MAX)
			event = record.raw.event;
		if (record.header.type == PERF_RECORD_SAMPLE && record.chain.mark == PERF_CONTEXT_USER)
			memcpy(&at_once, &record, record.header.size);
		if (record.header.type != PERF_RECORD_CALLCHAIN_DEFERRED)
			continue;

		walk->depth = record.deferred.depth;
		require(walk->depth);
		memcpy(walk->frames, record.deferred.frames, walk->depth * sizeof(uint64_t));
		require(!event.frames || (event.frames == walk->depth && event.end < ARRAY_SIZE(ends) &&
					  event.ip == walk->frames[walk->depth - 1]));
		walk->end = event.frames ? ends[event.end] : "unnamed";
		walk->guesses = event.guesses;
		walk->cached = event.cached;
		event.frames = 0;

		if (source->at_once >= 0)
			take_chain(&at_once, walk);
	}
	if (!source->deferred) {
		take_chain(&at_once, walk);
		walk->end = "unnamed";
		walk->guesses = walk->cached = 0;
	}
	return walk->depth;
}
