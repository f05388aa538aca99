// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * This process is privileged, and so does not look into the file.  It copies and
 * hashes that, and keeps what the parser makes under the hash.  A parser that a
 * file has taken over can thus spoil only the table of those very bytes.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "lend/job.h"
#include "lend/parser.h"
#include "store/lent.h"
#include "store/sources.h"
#include "store/stamps.h"
#include "util/allocate.h"
#include "util/hash.h"
#include "util/replace.h"

/* A second change that soon after a first can leave a file's times as they are. */
#define SETTLING_SECONDS 2

struct job {
	int file, output;
	struct stat status;
	const struct limits *limits;
	struct problem problem;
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
static bool is_in_memory(const struct job *job)
{
	struct statfs system;

	return fstatfs(job->file, &system) || system.f_type == TMPFS_MAGIC || system.f_type == HUGETLBFS_MAGIC;
}

static bool reuse_lent_table(const struct job *job, const struct lent_name *name)
{
	size_t size;
	void *record = read_lent(name, &size);

	return record && write_all(job->output, record, size);
}

/* Only for the very file that it was made of, whatever build id another claims. */
static bool reuse_cached_table(struct job *job)
{
	const struct source key = { .stamp = stamp_of(&job->status) };
	const struct source *source = cached.count ? bsearch(&key, cached.items, cached.count, sizeof(key), by_stamp) : NULL;
	struct parser_input input = { .size = job->status.st_size };

	if (!source || !wants_table(source))
		return false;
	input.table.addr = source->address;
	input.table.bytes = store_read(SFRAME_STORE_DIRECTORY, source->name, &input.table.size);
	if (!input.table.bytes || hash_bytes(SFRAME_HASH_START, input.table.bytes, input.table.size) != source->table_hash)
		return false;
	input.bytes = mmap(NULL, input.size, PROT_READ, MAP_PRIVATE, job->file, 0);
	return input.bytes != MAP_FAILED && run_parser(&input, job->output, job->limits, &job->problem);
}

/* A file system could give the hash and the parser different bytes, if they each read for themselves. */
static bool copy_file(struct job *job, struct parser_input *input)
{
	char magic[SELFMAG];
	ssize_t got = pread(job->file, magic, sizeof(magic), 0);

	if (got < 0)
		return fail_errno(&job->problem, "cannot read");
	if (got < SELFMAG || memcmp(magic, ELFMAG, SELFMAG))
		return fail(&job->problem, "not an ELF file");
	if ((u64)job->status.st_size > job->limits->bytes / 2)
		return fail(&job->problem, "larger than %" PRIu64 " MB, which is half of --memory-limit",
			    job->limits->bytes / 2 >> 20);

	input->bytes = malloc(job->status.st_size);
	if (!input->bytes)
		return fail_for_memory(&job->problem);
	while ((got = read(job->file, (char *)input->bytes + input->size, job->status.st_size - input->size)) > 0)
		input->size += got;
	return !got || fail_errno(&job->problem, "cannot read");
}

static bool keep_output(const struct job *job, const struct lent_name *name)
{
	off_t size = lseek(job->output, 0, SEEK_END);
	const void *record = mmap(NULL, size, PROT_READ, MAP_SHARED, job->output, 0);

	return record != MAP_FAILED && keep_lent(name, record, size);
}

static bool stamp_is_settled(const struct job *job, time_t began)
{
	struct stat status;

	return !fstat(job->file, &status) && stamp_of(&status) == stamp_of(&job->status) &&
	       status.st_ctime + SETTLING_SECONDS <= began;
}

static bool clear_output(struct job *job)
{
	return (!ftruncate(job->output, 0) && !lseek(job->output, 0, SEEK_SET)) ||
	       fail_errno(&job->problem, "cannot hand over its table");
}

static enum job_result find_table(struct job *job, bool is_renewal)
{
	struct lent_name name, alias;
	bool has_stamp = !is_in_memory(job) && name_of_stamp(&alias, job->file);
	enum job_result result = JOB_REUSED;
	struct parser_input input = { 0 };
	time_t began = time(NULL);

	if (has_stamp && !is_renewal && (reuse_lent_table(job, &alias) || (clear_output(job) && reuse_cached_table(job))))
		return JOB_REUSED;
	if (!clear_output(job) || !copy_file(job, &input))
		return JOB_FAILED;

	name = name_of_contents(input.bytes, input.size);
	if (!reuse_lent_table(job, &name)) {
		if (!clear_output(job) || !run_parser(&input, job->output, job->limits, &job->problem))
			return JOB_FAILED;
		result = keep_output(job, &name) ? JOB_MADE : JOB_MADE_NOT_KEPT;
	}
	if (has_stamp && stamp_is_settled(job, began))
		add_lent_alias(&name, &alias);
	return result;
}

/* If memory runs out, this process and its parser are the ones to go. */
static void volunteer_for_oom_killer(void)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	write_all(fd, "1000", 4);
	close(fd);
}

/* The process ends with this, so nothing is freed. */
void run_job(const struct loan *loan, int output, const struct limits *limits)
{
	struct job job = { .output = output, .limits = limits };
	enum job_result result = JOB_FAILED;

	volunteer_for_oom_killer();
	job.file = open(format_string("/proc/self/fd/%d", loan->file), O_RDONLY | O_CLOEXEC);
	if (job.file < 0 || fstat(job.file, &job.status))
		fail_errno(&job.problem, "cannot open");
	else
		result = find_table(&job, loan->is_renewal);
	if (result == JOB_FAILED)
		write_problem(output, &job.problem);
	_exit(result);
}
