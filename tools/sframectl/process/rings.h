/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A perf event on each processor, with a ring for its records. */
#ifndef PROCESS_RINGS_H
#define PROCESS_RINGS_H

#include <linux/perf_event.h>

#include "util/problem.h"
#include "util/vector.h"

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	size_t size;
};

typedef VECTOR(struct ring) ring_list;

/* Close them whether or not this succeeds.  WHAT names the event, for the problem. */
bool open_rings(ring_list *rings, struct perf_event_attr *attr, size_t nr_pages, const char *what,
		struct problem *problem);
void close_rings(ring_list *rings);

/* Take out all records.  Each is aligned, and lasts until VISIT returns. */
void drain_rings(const ring_list *rings, void (*visit)(const struct perf_event_header *record, void *data),
		 void *data);

#endif
