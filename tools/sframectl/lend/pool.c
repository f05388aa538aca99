// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Small files go first.  A job that has turned out slow gives up its slot and
 * runs on beside the others, so that it holds up none of them.
 */
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/account.h"
#include "lend/parser.h"
#include "lend/pool.h"
#include "store/lent.h"
#include "util/allocate.h"
#include "util/clock.h"

#define SLOW_SECONDS 0.25
#define MAX_SLOW_JOBS 8
#define PRUNING_INTERVAL (64 << 20)

struct task {
	struct loan loan;
	char *name;
	uint64_t text_size;
	bool is_first;
	STAILQ_ENTRY(task) in_line;

	/* Once it runs. */
	pid_t pid;
	int output;
	double first_tried, began;
};

void begin_pool(struct pool *pool)
{
	for (size_t i = 0; i < ARRAY_SIZE(pool->waiting); i++)
		STAILQ_INIT(&pool->waiting[i]);
	pool->kept_since_pruning = PRUNING_INTERVAL;
	find_cached_tables();
}

static void enqueue(struct pool *pool, struct task *task)
{
	STAILQ_INSERT_TAIL(&pool->waiting[63 - __builtin_clzll(task->text_size | 1)], task, in_line);
	pool->nr_waiting++;
}

static bool admit(struct pool *pool, struct loan *loan, const struct mapping *mapping)
{
	struct problem problem = { 0 };

	if (pool->nr_waiting >= pool->max_waiting) {
		pool->wants_scan = true;
		return false;
	}
	if (begin_loan(pool->lender, loan, &problem))
		return true;
	if (!problem.not_for_us)
		account_for_failure(mapping->path, problem.text);

	/* Code that is itself in a shared mapping is a JIT compiler's, and stays so. */
	pool->wants_scan |= loan->is_being_written && !mapping->is_shared;
	return false;
}

void offer_file(struct pool *pool, int file, const struct mapping *mapping)
{
	struct loan loan = { .file = file };
	struct task *task;

	if (!admit(pool, &loan, mapping)) {
		close(file);
		return;
	}
	task = allocated(malloc(sizeof(*task)));
	*task = (struct task){
		.loan = loan, .name = allocated(strdup(mapping->path)), .text_size = mapping->end - mapping->start,
		.is_first = pool->is_first_scan, .output = -1,
	};
	pool->nr_first += task->is_first;
	pool->nr_first_left += task->is_first;
	enqueue(pool, task);
}

/* WHY is NULL if it has succeeded.  The kernel keeps the loan either way, so no file is tried twice. */
static void end_task(struct pool *pool, struct task *task, const char *why)
{
	if (why)
		account_for_failure(task->name, why);
	if (task->output >= 0)
		close(task->output);
	close(task->loan.file);
	pool->nr_first_left -= task->is_first;
	free(task->name);
	free(task);
}

static struct task *take_waiting(struct pool *pool)
{
	for (size_t i = 0; i < ARRAY_SIZE(pool->waiting); i++) {
		struct task *task = STAILQ_FIRST(&pool->waiting[i]);

		if (task) {
			STAILQ_REMOVE_HEAD(&pool->waiting[i], in_line);
			pool->nr_waiting--;
			return task;
		}
	}
	return NULL;
}

/* The last one takes its place. */
static struct task *take_running(struct pool *pool, size_t index)
{
	struct task *task = pool->running.items[index];

	pool->running.items[index] = pool->running.items[--pool->running.count];
	return task;
}

/* The child has neither the lender's descriptor, which would keep the loans alive, nor any other file's. */
static pid_t fork_helper(int first_fd, int second_fd)
{
	pid_t parent = getpid(), pid = fork();

	if (pid)
		return pid;
	close_all_but(first_fd, second_fd);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(JOB_FAILED);
	return 0;
}

/* What is lacking may come back, so the task waits again until it has had its time. */
static bool start_job(struct pool *pool, struct task *task)
{
	struct problem problem = { 0 };

	task->began = now();
	if (task->output < 0)
		task->output = memfd_create("table", MFD_CLOEXEC);
	task->pid = task->output < 0 ? -1 : fork_helper(task->loan.file, task->output);
	if (!task->pid)
		run_job(&task->loan, task->output, &pool->limits);
	if (task->pid > 0) {
		*vector_add(&pool->running) = task;
		return true;
	}

	fail_errno(&problem, "cannot start the work on it");
	task->first_tried = task->first_tried ?: task->began;
	if (task->began < task->first_tried + pool->limits.seconds)
		enqueue(pool, task);
	else
		end_task(pool, task, problem.text);
	return false;
}

/* No signal ends a wait for some file systems, so do not wait for the process either. */
static void kill_job(struct pool *pool, size_t index, const char *why)
{
	struct task *task = take_running(pool, index);

	kill(task->pid, SIGKILL);
	end_task(pool, task, why);
}

static void end_late_jobs(struct pool *pool, double time)
{
	struct problem problem = { 0 };

	for (size_t i = pool->running.count; i--;) {
		if (time >= pool->running.items[i]->began + pool->limits.seconds) {
			fail(&problem, "not done after %u seconds, which is --time-limit", pool->limits.seconds);
			kill_job(pool, i, problem.text);
		}
	}
}

static size_t count_slots_taken(const struct pool *pool, double time)
{
	size_t nr_slow = 0;

	vector_for_each(task, &pool->running)
		nr_slow += time >= (*task)->began + SLOW_SECONDS;
	return pool->running.count - MIN(nr_slow, MAX_SLOW_JOBS);
}

double tend_pool(struct pool *pool)
{
	double time = now(), next = INFINITY;
	struct task *task;

	end_late_jobs(pool, time);
	while (isinf(next) && count_slots_taken(pool, time) < pool->nr_slots && (task = take_waiting(pool)))
		if (!start_job(pool, task))
			next = time + SLOW_SECONDS;

	vector_for_each(running, &pool->running) {
		double began = (*running)->began;

		next = MIN(next, began + (time < began + SLOW_SECONDS ? SLOW_SECONDS : pool->limits.seconds));
	}
	return next;
}

static void prune_now_and_then(struct pool *pool, size_t kept)
{
	pool->kept_since_pruning += kept;
	if (pool->kept_since_pruning < PRUNING_INTERVAL)
		return;
	pool->kept_since_pruning = 0;
	if (!fork_helper(STDERR_FILENO, STDERR_FILENO)) {
		prune_lent_store();
		_exit(EXIT_SUCCESS);
	}
}

static bool lend_output(struct pool *pool, const struct task *task, enum job_result result, struct problem *problem)
{
	off_t size = lseek(task->output, 0, SEEK_END);
	void *record = mmap(NULL, size, PROT_READ, MAP_SHARED, task->output, 0);
	bool ok;

	if (record == MAP_FAILED)
		return fail_errno(problem, "cannot read its table");
	ok = lend_record(pool->lender, &task->loan, record, size, problem);
	munmap(record, size);
	if (ok)
		account_for_table(task->name, result, size);
	prune_now_and_then(pool, LEAST_LENT_SIZE + (result == JOB_MADE ? size : 0));
	return ok;
}

void finish_job(struct pool *pool, pid_t pid, int wait_status)
{
	struct problem problem = { 0 };
	struct task *task;
	size_t index = 0;
	bool ok;

	while (index < pool->running.count && pool->running.items[index]->pid != pid)
		index++;
	if (index == pool->running.count)
		return;
	task = take_running(pool, index);
	if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) != JOB_FAILED)
		ok = lend_output(pool, task, WEXITSTATUS(wait_status), &problem);
	else
		ok = read_problem(task->output, wait_status, &problem);
	end_task(pool, task, ok ? NULL : problem.text);
}

void end_pool(struct pool *pool)
{
	static const char why[] = "its table was not ready by the end";
	struct task *task;

	while (pool->running.count)
		kill_job(pool, 0, why);
	while ((task = take_waiting(pool)))
		end_task(pool, task, why);
	free(pool->running.items);
	forget_cached_tables();
}
