/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Write the events as perf's own file. */
#ifndef PROFILE_PERF_DATA_H
#define PROFILE_PERF_DATA_H

#include <stdio.h>

#include "profile/stream.h"

#define NR_FEATURES 256

typedef VECTOR(u8) byte_list;

struct perf_data {
	FILE *file;

	/* What a pipe has as records, and a file in sections after them. */
	VECTOR(byte_list) attrs;
	byte_list features[NR_FEATURES];
};

/* The caller closes FILE, and finds any error in it. */
void begin_perf_data(struct perf_data *data, FILE *file);
void copy_event(struct perf_data *data, const struct event *event);
void end_perf_data(struct perf_data *data);

/*
 * perf looks a word up in the perf map only if it lies in an anonymous mapping of code, and the
 * module cannot record one.  If SAMPLE has words, write such a record, and return true.
 */
bool map_names_if_any(struct perf_data *data, const struct stream *stream, const struct event *sample);

#endif
