/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Follow new processes and new mappings of code, by perf's records of them. */
#ifndef LEND_EVENTS_H
#define LEND_EVENTS_H

#include "lend/misses.h"
#include "lend/tasks.h"
#include "process/rings.h"

struct events {
	ring_list rings;
	VECTOR(struct event) pending;	/* If there are any, call handle_events() again at once. */
	bool has_lost_some;
};

/* Close them whether or not this succeeds. */
bool open_events(struct events *events, struct problem *problem);
void close_events(struct events *events);

/* A processor that goes offline, as in a suspend, loses its event for good, and nothing says so. */
bool renew_events(struct events *events, struct problem *problem);

/* Offer POOL the files that subjects have mapped since the last call. */
void handle_events(struct events *events, struct tasks *tasks, struct misses *misses);

#endif
