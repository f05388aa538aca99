// SPDX-License-Identifier: GPL-3.0-or-later
/* The parser decides what to read, and this process, which has the right to, reads it. */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lend/code-job.h"
#include "lend/launcher.h"
#include "lend/perf-map.h"
#include "util/allocate.h"
#include "util/clock.h"

#define PARSER_MEMORY (64 << 20)
#define LARGEST_MESSAGE (16 << 20)
#define LARGEST_RECORD (512 << 10)
#define MOST_IMAGES 2048
#define MOST_READS 32768

struct reader {
	struct perf_map map;
	int maps, memory, to_parser, output;
	dev_t shared_memory;	/* The device of what is shared and in no file system. */
	size_t nr_records_left, nr_read;
	bool may_name, has_told_runtime, has_told_work;
	double work;
	struct problem problem;
};

/* Other shared memory that is no code can be a device's, which a read may disturb. */
static bool may_read(const struct reader *job, const struct procmap_query *query)
{
	return (query->vma_flags & (PROCMAP_QUERY_VMA_SHARED | PROCMAP_QUERY_VMA_EXECUTABLE)) != PROCMAP_QUERY_VMA_SHARED ||
	       makedev(query->dev_major, query->dev_minor) == job->shared_memory;
}

static bool send_memory(const struct reader *job, u64 start)
{
	struct procmap_query query = {
		.size = sizeof(query), .query_flags = PROCMAP_QUERY_VMA_READABLE, .query_addr = start
	};
	struct memory_page page = { 0 };

	if (!ioctl(job->maps, PROCMAP_QUERY, &query) && may_read(job, &query) &&
	    pread(job->memory, page.bytes, CODE_PAGE, start) == CODE_PAGE) {
		page.mapping = (struct range){ query.vma_start, query.vma_end };
		page.is_executable = query.vma_flags & PROCMAP_QUERY_VMA_EXECUTABLE;
	}
	return send_message(job->to_parser, &(struct message){ MESSAGE_MEMORY, sizeof(page), &page });
}

/* Only files that have code count, so that no other is paged in. */
static bool send_images(const struct reader *job)
{
	struct procmap_query query = {
		.size = sizeof(query), .query_flags = PROCMAP_QUERY_COVERING_OR_NEXT_VMA | PROCMAP_QUERY_FILE_BACKED_VMA
	};
	u64 images[MOST_IMAGES], start = 0, inode = 0;
	size_t count = 0;

	for (; count < MOST_IMAGES && !ioctl(job->maps, PROCMAP_QUERY, &query); query.query_addr = query.vma_end) {
		if (!query.vma_offset) {
			start = query.vma_start;
			inode = query.inode;
		}
		if (start && query.inode == inode && query.vma_flags & PROCMAP_QUERY_VMA_EXECUTABLE) {
			images[count++] = start;
			start = 0;
		}
	}
	return send_message(job->to_parser, &(struct message){ MESSAGE_IMAGES, count * sizeof(*images), images });
}

/* Return whether there is more to come. */
static bool serve_parser(struct reader *job, const struct message *message)
{
	switch (message->kind) {
	case MESSAGE_MEMORY:
		return message->size == sizeof(u64) && job->nr_read++ < MOST_READS &&
		       send_memory(job, page_start(*(const u64 *)message->bytes));
	case MESSAGE_IMAGES:
		return send_images(job);
	case MESSAGE_RUNTIME:
		if (job->has_told_runtime || message->size != sizeof(struct runtime))
			return false;
		job->has_told_runtime = true;
		return send_message(job->output, message);
	case MESSAGE_REFUSAL:
		fail(&job->problem, "%.*s", (int)strnlen(message->bytes, message->size), (const char *)message->bytes);
		return true;
	case MESSAGE_NAMES:
		job->may_name = job->may_name && write_perf_map(&job->map, message, job->output, &job->problem);
		return true;
	case MESSAGE_PAGE:
		return job->nr_records_left-- && message->size <= LARGEST_RECORD && send_message(job->output, message);
	case MESSAGE_WORK:
		job->work = message->size == sizeof(job->work) ? *(const double *)message->bytes : -1;
		job->has_told_work = job->work >= 0;
		return true;
	default:
		return false;
	}
}

static bool begin_parser(struct reader *job, struct parser *parser, int launcher)
{
	const struct parser_request request = { PARSE_MISSES, .limits = { CODE_JOB_SECONDS, PARSER_MEMORY } };
	int ends[2];

	if (pipe(ends))
		return fail_errno(&job->problem, "cannot run its parser");
	job->to_parser = ends[1];
	return start_parser(parser, launcher, ends[0], &request, &job->problem) && !close(ends[0]);
}

/* The process ends with this, so nothing is closed. */
void run_code_job(pid_t pid, pid_t thread, struct question *question, int output, int launcher)
{
	struct reader job = {
		.map = { .pid = pid, .salt = question->runtime.lent.salt }, .output = output,
		.nr_records_left = question->nr_of_pages, .may_name = question->wants_names,
	};
	struct message message = { MESSAGE_MISSES, sizeof(*question) + question->count * sizeof(*question->misses), question };
	struct parser parser;
	struct stat status;
	bool goes_on;

	/* The output is a memfd. */
	job.shared_memory = fstat(output, &status) ? 0 : status.st_dev;
	job.maps = open(format_string("/proc/%d/maps", thread), O_RDONLY);
	job.memory = job.maps < 0 ? -1 : open(format_string("/proc/%d/mem", thread), O_RDONLY);
	if (job.memory < 0 && (errno == EACCES || errno == EPERM))
		fail(&job.problem, "reading it takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
	goes_on = job.memory >= 0 && !fstat(job.memory, &status);
	job.map.owner = goes_on ? status.st_uid : 0;
	goes_on = goes_on && begin_parser(&job, &parser, launcher) && send_message(job.to_parser, &message);
	job.has_told_work = !goes_on;
	while (goes_on && !job.has_told_work && receive_message(parser.messages, &message, LARGEST_MESSAGE, &job.problem)) {
		goes_on = serve_parser(&job, &message);
		free(message.bytes);
	}
	if (job.has_told_work) {
		job.work += seconds_on(CLOCK_PROCESS_CPUTIME_ID);
		send_message(output, &(struct message){ MESSAGE_WORK, sizeof(job.work), &job.work });
	}
	if (job.problem.text[0])
		send_problem(output, &job.problem);
	_exit(EXIT_SUCCESS);
}
