// SPDX-License-Identifier: GPL-3.0-or-later
/* A job writes to a file in memory and not to a pipe, so that neither it nor the lender ever waits for the other. */
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "lend/pool.h"
#include "util/allocate.h"
#include "util/clock.h"

static bool has_launcher(struct pool *pool, struct problem *problem)
{
	if (pool->launcher.pid)
		return true;
	close(pool->launcher.socket);
	return start_launcher(&pool->launcher, problem);
}

bool start_job(struct pool *pool, struct job *job, int file, unsigned int seconds)
{
	if (!has_launcher(pool, &job->problem))
		return false;
	job->began = now();
	job->deadline = job->began + seconds;
	job->output = memfd_create("messages", MFD_CLOEXEC);
	job->pid = job->output < 0 ? -1 :
		   fork_helper((const int[]){ job->output, pool->launcher.socket, file }, file < 0 ? 2 : 3);

	/* The lender reads the output at a position of its own. */
	if (!job->pid)
		job->kind->run(job, reopen(job->output, O_WRONLY), pool->launcher.socket);
	if (job->pid < 0) {
		fail_errno(&job->problem, "cannot start the work on it");
		close(job->output);
		return false;
	}
	*vector_add(&pool->jobs) = memcpy(allocated(malloc(sizeof(*job))), job, sizeof(*job));
	return true;
}

size_t count_jobs(const struct pool *pool, const struct job_kind *kind)
{
	size_t count = 0;

	vector_for_each(job, &pool->jobs)
		count += (*job)->kind == kind;
	return count;
}

static void read_job(struct job *job)
{
	struct message message;

	while (has_whole_message(job->output) && receive_message(job->output, &message, UINT64_MAX, &job->problem)) {
		job->kind->take_message(job, &message);
		free(message.bytes);
	}
}

void read_jobs(struct pool *pool)
{
	vector_for_each(job, &pool->jobs)
		read_job(*job);
}

/* The last one takes its place.  No signal ends a wait for some file systems, so do not wait for one that is killed. */
static void end_job(struct pool *pool, size_t index, int wait_status)
{
	struct job *job = pool->jobs.items[index];

	pool->jobs.items[index] = pool->jobs.items[--pool->jobs.count];
	if (wait_status < 0)
		kill(job->pid, SIGKILL);
	else
		read_job(job);
	close(job->output);
	job->kind->finish(job, wait_status);
	free(job);
}

void finish_job(struct pool *pool, pid_t pid, int wait_status)
{
	if (pid == pool->launcher.pid)
		pool->launcher.pid = 0;
	for (size_t i = pool->jobs.count; i--;)
		if (pool->jobs.items[i]->pid == pid)
			end_job(pool, i, wait_status);
}

void end_late_jobs(struct pool *pool)
{
	for (size_t i = pool->jobs.count; i--;)
		if (now() >= pool->jobs.items[i]->deadline)
			end_job(pool, i, JOB_LATE);
}

double next_change(const struct pool *pool, double time)
{
	double next = INFINITY;

	vector_for_each(job, &pool->jobs)
		next = MIN(next, time < (*job)->began + SLOW_SECONDS ? (*job)->began + SLOW_SECONDS : (*job)->deadline);
	return next;
}

void abandon_jobs(struct pool *pool, const struct job_kind *kind)
{
	for (size_t i = pool->jobs.count; i--;)
		if (pool->jobs.items[i]->kind == kind)
			end_job(pool, i, JOB_ABANDONED);
}

void end_pool(struct pool *pool)
{
	free(pool->jobs.items);
	close(pool->launcher.socket);
}
