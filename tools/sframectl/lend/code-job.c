// SPDX-License-Identifier: GPL-3.0-or-later
/* The parser decides what to read, and this process, which has the right to, reads it. */
#include <fcntl.h>
#include <linux/fs.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lend/code-job.h"
#include "lend/launcher.h"
#include "lend/message.h"
#include "live/snapshot.h"
#include "util/allocate.h"
#include "util/clock.h"

#define PARSER_MEMORY (64 << 20)
#define LARGEST_RECORD (256 << 10)

struct reader {
	int maps, memory, to_parser, output;
	unsigned int nr_read;
	double work;
	size_t nr_records_left;
	struct problem problem;
};

/* Shared memory that is no code can be a device's, which a read may disturb. */
static void read_memory(const struct reader *job, u64 start, struct memory_page *page)
{
	struct procmap_query query = {
		.size = sizeof(query), .query_flags = PROCMAP_QUERY_VMA_READABLE, .query_addr = start
	};

	if (ioctl(job->maps, PROCMAP_QUERY, &query) ||
	    (query.vma_flags & (PROCMAP_QUERY_VMA_SHARED | PROCMAP_QUERY_VMA_EXECUTABLE)) == PROCMAP_QUERY_VMA_SHARED ||
	    pread(job->memory, page->bytes, CODE_PAGE, start) != CODE_PAGE)
		return;
	page->mapping = (struct range){ query.vma_start, query.vma_end };
	page->is_executable = query.vma_flags & PROCMAP_QUERY_VMA_EXECUTABLE;
}

/* Return whether there is more to come. */
static bool serve_parser(struct reader *job, const struct message *message)
{
	struct memory_page page = { 0 };

	if (message->kind == MESSAGE_PAGE)
		return job->nr_records_left-- && send_message(job->output, message);
	if (message->kind == MESSAGE_WORK && message->size == sizeof(job->work))
		job->work = *(const double *)message->bytes;
	if (message->kind != MESSAGE_MEMORY || message->size != sizeof(u64) || job->nr_read == MOST_PAGES_READ)
		return false;
	job->nr_read++;
	read_memory(job, page_start(*(const u64 *)message->bytes), &page);
	return send_message(job->to_parser, &(struct message){ MESSAGE_MEMORY, sizeof(page), &page });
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
void run_code_job(pid_t thread, const struct stacktrace_miss *misses, size_t count, int output, int launcher)
{
	struct reader job = { .output = output, .nr_records_left = count };
	struct message message = { MESSAGE_MISSES, count * sizeof(*misses), (void *)misses };
	struct parser parser;
	bool goes_on;

	job.maps = open(format_string("/proc/%d/maps", thread), O_RDONLY);
	job.memory = job.maps < 0 ? -1 : open(format_string("/proc/%d/mem", thread), O_RDONLY);
	if (job.memory < 0 && (errno == EACCES || errno == EPERM))
		fail(&job.problem, "reading it takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
	goes_on = job.memory >= 0 && begin_parser(&job, &parser, launcher) && send_message(job.to_parser, &message);
	job.work = goes_on ? NAN : 0;
	while (goes_on && receive_message(parser.messages, &message, LARGEST_RECORD, &job.problem)) {
		goes_on = serve_parser(&job, &message);
		free(message.bytes);
	}
	if (job.work >= 0) {
		job.work += seconds_on(CLOCK_PROCESS_CPUTIME_ID);
		send_message(output, &(struct message){ MESSAGE_WORK, sizeof(job.work), &job.work });
	}
	if (job.problem.text[0])
		send_problem(output, &job.problem);
	_exit(EXIT_SUCCESS);
}
