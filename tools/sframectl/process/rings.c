// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process/machine.h"
#include "process/rings.h"
#include "util/allocate.h"

/* Above 2, Debian's kernel does not even accept CAP_PERFMON. */
static bool fail_to_open(const char *what, struct problem *problem)
{
	int cause = errno;

	if (cause == EACCES && kernel_setting("perf_event_paranoid", 0) > 2)
		return fail(problem, "cannot open %s: that takes root while kernel.perf_event_paranoid is above 2", what);
	return fail(problem, "cannot open %s: %s", what, strerror(cause));
}

bool open_rings(ring_list *rings, struct perf_event_attr *attr, size_t nr_pages, const char *what,
		struct problem *problem)
{
	long nr_cpus = sysconf(_SC_NPROCESSORS_CONF);

	attr->size = sizeof(*attr);
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		struct ring ring = { .size = (1 + nr_pages) * sysconf(_SC_PAGESIZE) };

		ring.fd = syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (ring.fd < 0 && errno == ENODEV)
			continue;
		if (ring.fd < 0)
			return fail_to_open(what, problem);
		ring.page = mmap(NULL, ring.size, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
		if (ring.page == MAP_FAILED) {
			fail(problem, "cannot map the buffer of %s: %m", what);
			close(ring.fd);
			return false;
		}
		*vector_add(rings) = ring;
	}
	return true;
}

void close_rings(ring_list *rings)
{
	vector_for_each(ring, rings) {
		munmap(ring->page, ring->size);
		close(ring->fd);
	}
	free(rings->items);
}

void drain_rings(const ring_list *rings, void (*visit)(const struct perf_event_header *record, void *data),
		 void *data)
{
	uint64_t copy[(UINT16_MAX + 1) / sizeof(uint64_t)];

	vector_for_each(ring, rings) {
		struct perf_event_mmap_page *page = ring->page;
		uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
		const char *bytes = (const char *)page + page->data_offset;

		/* A record can wrap around, but its header cannot. */
		while (tail < head) {
			size_t offset = tail % page->data_size;
			size_t size = ((const struct perf_event_header *)(bytes + offset))->size;
			size_t first = MIN(size, page->data_size - offset);

			memcpy(mempcpy(copy, bytes + offset, first), bytes, size - first);
			visit((const void *)copy, data);
			tail += size;
		}
		__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
	}
}
