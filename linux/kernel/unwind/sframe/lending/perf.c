// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Have the perf tool look up the names in a chain.
 *
 * It reads /tmp/perf-PID.map only for an address in an anonymous mapping of code.  So a
 * sample of a process that has names comes after the record of one that covers them all.
 */
#include <linux/mman.h>
#include <linux/perf_event.h>
#include <linux/stacktrace_setup.h>

#include "../tables/region.h"
#include "loans.h"

struct mmap2_record {
	struct perf_event_header	header;
	u32				pid;
	u32				tid;
	u64				start;
	u64				length;
	u64				offset;
	u64				file[3];
	u32				protection;
	u32				flags;
	char				name[8];
};

static void output_record(struct perf_event *event, struct perf_sample_data *data,
			  sframe_begin_fn begin, u64 hash, u32 period)
{
	struct mmap2_record record = {
		.header		= { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, sizeof(record) },
		.pid		= data->tid_entry.pid,
		.tid		= data->tid_entry.tid,
		.start		= STACKTRACE_FIRST_NAME,
		.length		= STACKTRACE_FIRST_NAME,
		.protection	= PROT_READ | PROT_EXEC,
		.flags		= MAP_PRIVATE,
		.name		= "//anon",
	};
	struct perf_output_handle handle;

	if (event->attr.sample_id_all)
		record.header.size += event->id_header_size;
	if (begin(&handle, data, event, record.header.size))
		return;
	perf_output_put(&handle, record);
	perf_event__output_id_sample(event, &handle, data);
	perf_output_end(&handle);
	sframe_mark_noted(hash, period);
}

/* Under RCU, before the sample in @data is written.  Each period has its own such record. */
void sframe_perf_map_names(struct perf_event *event, struct perf_sample_data *data,
			   sframe_begin_fn begin)
{
	const u64 needed = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_TID;
	const struct stacktrace_runtime *runtime;
	u64 hash;

	if (!static_branch_unlikely(&sframe_lending) || !atomic_read(&sframe_nr_namers) ||
	    (event->attr.sample_type & needed) != needed || event->attr.exclude_callchain_user)
		return;
	runtime = sframe_find_runtime();
	if (!runtime)
		return;
	hash = sframe_mix(sframe_mix(runtime->salt, (event->parent ?: event)->id), current->tgid);
	if (!sframe_is_noted(hash, sframe_name_period()))
		output_record(event, data, begin, hash, sframe_name_period());
}
