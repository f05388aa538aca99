// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * This process is privileged, and so leaves the file to a parser.  It keeps what that makes
 * under the file's stamp, or under the hash of the very bytes that the parser was given.
 * A parser that a file has taken over can thus spoil only that file's table.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "lend/image.h"
#include "lend/file-job.h"
#include "lend/pool.h"
#include "store/lent.h"
#include "store/sources.h"
#include "store/stamp.h"
#include "util/allocate.h"
#include "util/hash.h"

/* A second change that soon after a first can leave a file's times as they are. */
#define SETTLING_SECONDS 2

/* To copy and hash a larger image takes about as long as to parse it, which reads only some of it. */
#define LARGEST_COPIED (8 << 20)

/* The whole table of a smaller one comes soon enough. */
#define SMALLEST_DRAFTED (512 << 10)

/* A table is in several processes at once, so it can take only this part of the memory. */
#define TABLE_SHARE 8

struct file_job {
	int file, output, launcher;
	struct stat status;
	time_t began;
	struct problem problem;

	uint64_t start;			/* Of the image. */
	int copy;			/* Of the image, or -1. */
	struct parser_request request;
	struct lent_name name;		/* Of the copy, once it has been hashed. */
	struct message table;		/* Once there is one. */
};

/* By stamp. */
static source_list cached;

static int by_stamp(const void *a, const void *b)
{
	return COMPARE(((const struct source *)a)->stamp, ((const struct source *)b)->stamp);
}

void find_cached_tables(void)
{
	struct problem ignored = { 0 };

	read_sources(&cached, SFRAME_STORE_DIRECTORY, &ignored);
	vector_sort(&cached, by_stamp);
}

void forget_cached_tables(void)
{
	free_sources(&cached);
}

/* There, a store through a mapping need not move a file's times. */
static bool is_in_memory(const struct file_job *job)
{
	struct statfs system;

	return fstatfs(job->file, &system) || system.f_type == TMPFS_MAGIC || system.f_type == HUGETLBFS_MAGIC;
}

static void move_segments(struct loan_record *record, uint64_t distance)
{
	for (size_t i = 0; i < ARRAY_SIZE(record->segments); i++) {
		record->segments[i].offset += distance;
		record->segments[i].table_offset = (uint64_t)record->segments[i].table_offset + distance;
	}
}

/* The lender wants offsets into the file.  MESSAGE has those into the image, before and after. */
static bool hand_over(struct file_job *job, const struct message *message)
{
	bool ok;

	if (message->size < sizeof(struct loan_record))
		return fail(&job->problem, "its parser gave no table");
	move_segments(message->bytes, job->start);
	ok = send_message(job->output, message) || fail_errno(&job->problem, "cannot hand over its table");
	move_segments(message->bytes, -job->start);
	kill(getppid(), JOB_SIGNAL);
	return ok;
}

static bool reuse_lent_table(struct file_job *job, const struct lent_name *name)
{
	job->table.kind = MESSAGE_REUSED;
	job->table.bytes = read_lent(name, &job->table.size);
	return job->table.bytes;
}

static bool receive(struct file_job *job, const struct parser *parser, struct message *message)
{
	return receive_message(parser->messages, message, job->request.limits.bytes / TABLE_SHARE, &job->problem);
}

/* Only for the very file that it was made of, whatever build id another claims. */
static bool reuse_cached_table(struct file_job *job)
{
	const struct source key = { .stamp = stamp_of(&job->status) };
	const struct source *source = cached.count ? bsearch(&key, cached.items, cached.count, sizeof(key), by_stamp) : NULL;
	struct parser_request request = job->request;
	struct message head;
	struct parser parser;
	size_t size;
	char *table;
	bool ok;

	if (job->start || !source || !wants_table(source))
		return false;
	request.task = PARSE_FOR_STORED;
	request.stored_address = source->address;
	if (!start_parser(&parser, job->launcher, job->file, &request, &job->problem))
		return false;

	table = store_read(SFRAME_STORE_DIRECTORY, source->name, &size);
	ok = table && hash_bytes(SFRAME_HASH_START, table, size) == source->table_hash && receive(job, &parser, &head);
	end_parser(&parser);
	if (ok) {
		job->table = (struct message){
			MESSAGE_REUSED, head.size + size, allocated(realloc(head.bytes, head.size + size))
		};
		memcpy((char *)job->table.bytes + head.size, table, size);
	}
	free(table);
	return ok;
}

/* A file system could give the hash and the parser different bytes, if they each read for themselves. */
static bool copy_image(struct file_job *job)
{
	off_t at = job->start, end = job->status.st_size;
	ssize_t copied = 1;

	job->copy = memfd_create("image", MFD_CLOEXEC);
	if (job->copy < 0)
		return fail_errno(&job->problem, "cannot copy");
	while (at < end && copied > 0)
		copied = sendfile(job->copy, job->file, &at, end - at);
	if (copied < 0)
		return fail_errno(&job->problem, "cannot read");
	job->request.start = 0;
	return at == end || fail(&job->problem, "it changed while it was being read");
}

static bool reuse_by_contents(struct file_job *job)
{
	void *bytes = job->copy < 0 ? MAP_FAILED :
		      mmap(NULL, job->request.size, PROT_READ, MAP_SHARED | MAP_POPULATE, job->copy, 0);

	if (bytes == MAP_FAILED)
		return false;
	job->name = name_of_contents(bytes, job->request.size);
	munmap(bytes, job->request.size);
	return reuse_lent_table(job, &job->name);
}

static bool pass_on_draft(struct file_job *job, const struct parser *parser)
{
	struct message draft;
	bool ok;

	if (!receive(job, parser, &draft))
		return false;
	draft.kind = MESSAGE_DRAFT;
	ok = !draft.size || hand_over(job, &draft);
	free(draft.bytes);
	return ok;
}

static bool receive_table(struct file_job *job, const struct parser *parser)
{
	bool ok = receive(job, parser, &job->table);

	job->table.kind = MESSAGE_MADE;
	return ok;
}

/* A draft takes no longer than the hash, so it does not wait for that. */
static bool make_table(struct file_job *job, bool wants_draft)
{
	struct parser parser;
	bool ok;

	if (job->request.size <= LARGEST_COPIED && !copy_image(job))
		return false;
	wants_draft &= job->request.size >= SMALLEST_DRAFTED;
	if (!wants_draft && reuse_by_contents(job))
		return hand_over(job, &job->table);

	job->request.task = wants_draft ? PARSE_DRAFT_AND_WHOLE : PARSE_WHOLE;
	if (!start_parser(&parser, job->launcher, job->copy < 0 ? job->file : job->copy, &job->request, &job->problem))
		return false;
	ok = (!wants_draft || pass_on_draft(job, &parser)) &&
	     ((wants_draft && reuse_by_contents(job)) || receive_table(job, &parser)) && hand_over(job, &job->table);
	end_parser(&parser);
	return ok;
}

static bool stamp_is_settled(const struct file_job *job)
{
	struct stat status;

	return !fstat(job->file, &status) && stamp_of(&status) == stamp_of(&job->status) &&
	       status.st_ctime + SETTLING_SECONDS <= job->began;
}

/* What a stamp names has offsets into the file.  Return false if a table could not be written. */
static bool keep_table(struct file_job *job, const struct lent_name *stamp)
{
	const bool has_name = job->name.text[0];

	if (has_name && job->table.kind == MESSAGE_MADE && !keep_lent(&job->name, job->table.bytes, job->table.size))
		return false;
	if (!stamp || !stamp_is_settled(job))
		return has_name;
	if (has_name && !job->start) {
		add_lent_alias(&job->name, stamp);
		return true;
	}
	move_segments(job->table.bytes, job->start);
	return keep_lent(stamp, job->table.bytes, job->table.size);
}

/* Return whether the lender has been given a table. */
static bool work(struct file_job *job, const struct loan *loan, bool wants_draft, int *status)
{
	struct lent_name stamp;
	bool has_stamp = !is_in_memory(job) && name_of_stamp(&stamp, job->file, &job->status, loan->offset);
	bool trusts_stamp = has_stamp && !loan->is_renewal;

	if (trusts_stamp && reuse_lent_table(job, &stamp))
		return hand_over(job, &job->table);
	if (!find_image(job->file, loan->offset, &job->start, &job->problem))
		return false;
	if ((uint64_t)job->status.st_size <= job->start)
		return fail(&job->problem, "it changed while it was being read");
	job->request.start = job->start;
	job->request.size = job->status.st_size - job->start;
	if (trusts_stamp && reuse_cached_table(job))
		return hand_over(job, &job->table);

	job->problem = (struct problem){ 0 };
	if (!make_table(job, wants_draft))
		return false;
	if (!keep_table(job, has_stamp ? &stamp : NULL))
		*status = JOB_NOT_KEPT;
	return true;
}

/* The process ends with this, so nothing is freed. */
void run_file_job(const struct loan *loan, int output, int launcher, const struct limits *limits, bool wants_draft)
{
	struct file_job job = {
		.output = output, .launcher = launcher, .began = time(NULL), .copy = -1, .request.limits = *limits
	};
	int status = JOB_DONE;

	volunteer_for_oom_killer();
	job.file = reopen(loan->file, O_RDONLY);
	if (job.file < 0 || fstat(job.file, &job.status))
		fail_errno(&job.problem, "cannot open");
	else if (work(&job, loan, wants_draft, &status))
		_exit(status);
	send_problem(job.output, &job.problem);
	_exit(status);
}
