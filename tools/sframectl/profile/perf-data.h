/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Write the events as perf's own file. */
#ifndef PROFILE_PERF_DATA_H
#define PROFILE_PERF_DATA_H

#include <stdio.h>

#include "profile/stream.h"

#define NR_FEATURES 256

typedef VECTOR(u8) byte_list;

struct perf_data {
	FILE *records;
	int error;		/* From writing those. */

	/* What a pipe has as records, and a file in sections after them. */
	VECTOR(byte_list) attrs;
	byte_list features[NR_FEATURES];
};

/* RECORDS is a scratch file, which the caller closes. */
void begin_perf_data(struct perf_data *data, FILE *records);
void copy_event(struct perf_data *data, const struct event *event);

/* On failure, errno says why.  The caller finds any other error in FILE. */
bool write_perf_data(struct perf_data *data, FILE *file);

/* Free what it holds, and begin again. */
void clear_perf_data(struct perf_data *data);

#endif
