// SPDX-License-Identifier: GPL-3.0-or-later
#include <linux/limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stacktrace.h>
#include <sys/sysmacros.h>

#include "process/process.h"
#include "profile/made-up.h"
#include "util/allocate.h"

static void make_up(const struct stream *stream, const struct event *sample, u32 type, const void *body, size_t body_size,
		    const char *text)
{
	const size_t length = strnlen(text, PATH_MAX), size = roundup(body_size + length + 1, sizeof(u64));
	struct perf_event_header *header = allocated(calloc(1, sizeof(*header) + size + MAX_ID_FIELDS * sizeof(u64)));
	const size_t id_size = copy_id(stream, sample, (u64 *)(header + 1) + size / sizeof(u64));
	const struct event event = { header, header + 1, size, sample->pid, sample->thread, .time = sample->time };

	*header = (struct perf_event_header){ type, PERF_RECORD_MISC_USER, sizeof(*header) + size + id_size };
	memcpy(mempcpy(header + 1, body, body_size), text, length);
	stream->visit(&event, stream->context);
	free(header);
}

/* CODE has the contents of FILE, which is CODE itself unless the text has been moved. */
static void make_up_mapping(const struct stream *stream, const struct event *sample, const struct mapping *code,
			    const struct mapping *file)
{
	const u32 device[] = { major(file->device), minor(file->device) };
	struct mmap2_body body = {
		sample->pid, sample->thread, code->start, code->end - code->start, file->offset + (code->start - file->start),
		.protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE,
	};

	memcpy(mempcpy(body.identity, device, sizeof(device)), &file->inode, sizeof(file->inode));
	make_up(stream, sample, PERF_RECORD_MMAP2, &body, sizeof(body), *file->path ? file->path : "//anon");
}

void make_up_names_mapping(const struct stream *stream, const struct event *sample)
{
	const struct mapping names = { STACKTRACE_FIRST_NAME, 2 * STACKTRACE_FIRST_NAME, .path = "" };

	make_up_mapping(stream, sample, &names, &names);
}

static void make_up_thread_names(const struct stream *stream, const struct event *sample)
{
	thread_list threads = { 0 };

	list_threads(sample->pid, &threads);
	vector_for_each(thread, &threads) {
		const struct comm_body body = { sample->pid, *thread };
		char name[PROCESS_NAME_SIZE];

		if (read_thread_name(*thread, name, sizeof(name)))
			make_up(stream, sample, PERF_RECORD_COMM, &body, sizeof(body), name);
	}
	free(threads.items);
}

/* Text that has been moved fills a hole in what was one mapping of its file. */
static const struct mapping *find_contents(const struct process *process, const struct mapping *code)
{
	const struct mapping *before = find_file_mapping(process, code->start - 1), *after = find_file_mapping(process, code->end);

	return !is_of_file(code) && before && after && is_hole_between(before, after) ? before : code;
}

void make_up_process(const struct stream *stream, const struct event *sample, const struct space *space)
{
	struct problem ignored = { 0 };
	struct process process;

	if (!*space->name)
		make_up_thread_names(stream, sample);
	if (process_read(&process, space->pid, &ignored))
		vector_for_each(code, &process.mappings)
			if (!has_file_in(space, code->start, code->end))
				make_up_mapping(stream, sample, code, find_contents(&process, code));
	process_free(&process);
}
