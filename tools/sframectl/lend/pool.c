// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A job that has turned out slow, or whose draft has been lent, gives up its slot and
 * runs on beside the others, so that it holds up none of them.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/account.h"
#include "lend/message.h"
#include "lend/pool.h"
#include "store/lent.h"
#include "util/allocate.h"
#include "util/clock.h"

#define SLOW_SECONDS 0.25
#define MAX_SLOW_JOBS 8
#define PRUNING_INTERVAL (64 << 20)

/* What a job gets at first.  One that lacks memory is run again, with all that a job can have. */
#define LEAST_JOB_MEMORY (32 << 20)
#define MEMORY_PER_TEXT_BYTE 8

/* All jobs together get half of what the machine has to spare. */
static uint64_t memory_for_jobs(void)
{
	FILE *file = fopen("/proc/meminfo", "re");
	uint64_t kilobytes = 0;
	char line[128];

	while (file && fgets(line, sizeof(line), file) && sscanf(line, "MemAvailable: %" SCNu64, &kilobytes) != 1)
		;
	if (file)
		fclose(file);
	return MAX(kilobytes * 1024 / 2, 4 * LEAST_JOB_MEMORY);
}

/* The largest job leaves room for small ones. */
static uint64_t most_job_memory(const struct pool *pool)
{
	return MIN(pool->limits.bytes, pool->memory / 4 * 3);
}

void begin_pool(struct pool *pool)
{
	begin_queue(&pool->waiting);
	pool->launcher.socket = -1;
	pool->memory = memory_for_jobs();
	pool->kept_since_pruning = PRUNING_INTERVAL;
	find_cached_tables();
}

size_t count_tasks(const struct pool *pool)
{
	return pool->waiting.count + pool->running.count;
}

/* A task has one descriptor, and a second while it runs. */
static size_t max_running(const struct pool *pool)
{
	return MAX(MIN(pool->nr_slots + MAX_SLOW_JOBS, pool->nr_descriptors / 4), 1);
}

static size_t max_waiting(const struct pool *pool)
{
	return MAX(pool->nr_descriptors, 2 * max_running(pool) + 1) - 2 * max_running(pool);
}

/* Once the queue is half full, no user can have more waiting than there is room left. */
static enum loan_result admit(const struct pool *pool, struct loan *loan, pid_t thread, const struct mapping *mapping,
			      struct problem *problem)
{
	size_t room = max_waiting(pool) - MIN(pool->waiting.count, max_waiting(pool));

	if (room <= pool->waiting.count) {
		enum loan_result result = begin_loan(pool->lender, loan, thread, mapping, true, problem);

		if (result != LOAN_BEGUN)
			return result;
		if (count_waiting_of(&pool->waiting, loan->user) >= room) {
			fail(problem, "it was never its turn, since too few files can be open; raise 'ulimit -n'");
			return LOAN_UNDECIDED;
		}
	}
	return begin_loan(pool->lender, loan, thread, mapping, false, problem);
}

static void add_task(struct pool *pool, const struct loan *loan, const struct mapping *mapping)
{
	struct task *task = allocated(malloc(sizeof(*task)));

	*task = (struct task){
		.loan = *loan, .name = allocated(strdup(mapping->path)), .text_size = mapping->end - mapping->start,
		.is_first = pool->is_first_scan, .output = -1,
	};
	task->memory = MIN(LEAST_JOB_MEMORY + MEMORY_PER_TEXT_BYTE * task->text_size, most_job_memory(pool));
	pool->nr_first += task->is_first;
	pool->nr_first_left += task->is_first;
	enqueue(&pool->waiting, task);
}

enum loan_result offer_to_pool(struct pool *pool, pid_t thread, const struct mapping *mapping)
{
	struct problem problem = { 0 };
	struct loan loan;
	enum loan_result result = admit(pool, &loan, thread, mapping, &problem);

	if (result == LOAN_BEGUN)
		add_task(pool, &loan, mapping);
	if (result == LOAN_UNDECIDED && count_tasks(pool)) {
		pool->has_put_off = true;
		pool->has_put_off_first |= pool->is_first_scan;
	}

	/* Code that is itself in a shared mapping is a JIT compiler's, and stays so. */
	pool->wants_scan |= result == LOAN_BEING_WRITTEN && !mapping->is_shared;
	if (result == LOAN_BEING_WRITTEN || result == LOAN_REFUSED)
		account_for_failure(mapping->path, problem.text);
	else if (problem.text[0])
		account_for_miss(mapping, problem.text);
	else
		account_for_hit(mapping);
	return result;
}

static void forget_job(struct task *task)
{
	if (task->output >= 0)
		close(task->output);
	task->output = -1;
	free(task->problem);
	task->problem = NULL;
}

/* WHY is NULL if it has succeeded.  The kernel keeps the loan either way, so no file is tried twice. */
static void end_task(struct pool *pool, struct task *task, const char *why)
{
	if (why && pool->lender >= 0)
		account_for_task(task, why);
	forget_job(task);
	close(task->loan.file);
	pool->nr_first_left -= task->is_first;
	free(task->name);
	free(task);

	if (pool->has_put_off && !pool->waiting.count) {
		pool->has_put_off = false;
		pool->wants_scan_now = true;
	}
}

/* The last one takes its place. */
static struct task *take_running(struct pool *pool, size_t index)
{
	struct task *task = pool->running.items[index];

	pool->running.items[index] = pool->running.items[--pool->running.count];
	return task;
}

static void wait_again(struct pool *pool, struct task *task)
{
	forget_job(task);
	enqueue(&pool->waiting, task);
}

bool has_launcher(struct pool *pool, struct problem *problem)
{
	if (pool->launcher.pid)
		return true;
	close(pool->launcher.socket);
	return start_launcher(&pool->launcher, problem);
}

static bool fork_job(struct pool *pool, struct task *task, struct problem *problem)
{
	const bool wants_draft = pool->lender >= 0 && !task->is_first && !task->has_draft;
	const struct limits limits = { pool->limits.seconds, task->memory };

	task->output = memfd_create("messages", MFD_CLOEXEC);
	task->pid = task->output < 0 ? -1 :
		    fork_helper((const int[]){ task->loan.file, task->output, pool->launcher.socket }, 3);
	if (!task->pid)
		run_job(&task->loan, task->output, pool->launcher.socket, &limits, wants_draft);
	return task->pid > 0 || fail_errno(problem, "cannot start the work on it");
}

/* What is lacking may come back, so the task waits again until it has had its time. */
static bool start_job(struct pool *pool, struct task *task)
{
	struct problem problem = { 0 };

	task->began = now();
	if (has_launcher(pool, &problem) && fork_job(pool, task, &problem)) {
		task->problem = allocated(calloc(1, sizeof(*task->problem)));
		*vector_add(&pool->running) = task;
		return true;
	}

	task->first_tried = task->first_tried ?: task->began;
	if (task->began < task->first_tried + pool->limits.seconds)
		wait_again(pool, task);
	else
		end_task(pool, task, problem.text);
	return false;
}

/* No signal ends a wait for some file systems, so do not wait for the process either. */
static void kill_job(struct pool *pool, size_t index, const char *why)
{
	struct task *task = take_running(pool, index);

	kill(task->pid, SIGKILL);
	end_task(pool, task, task->has_table ? NULL : why);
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

static struct task *next_to_start(struct pool *pool, double time)
{
	uint64_t memory = pool->memory;
	size_t nr_slow = 0;

	vector_for_each(task, &pool->running) {
		nr_slow += time >= (*task)->began + SLOW_SECONDS || (*task)->has_draft;
		memory -= (*task)->memory;
	}
	if (pool->running.count >= max_running(pool) || memory < LEAST_JOB_MEMORY ||
	    pool->running.count - MIN(nr_slow, MAX_SLOW_JOBS) >= pool->nr_slots)
		return NULL;
	return dequeue(&pool->waiting, memory);
}

double tend_pool(struct pool *pool)
{
	double time = now(), next = INFINITY;
	struct task *task;

	end_late_jobs(pool, time);
	while (isinf(next) && (task = next_to_start(pool, time)))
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
	if (!fork_helper(&(const int){ STDERR_FILENO }, 1)) {
		prune_lent_store();
		_exit(EXIT_SUCCESS);
	}
}

static void lend_message(struct pool *pool, struct task *task, const struct message *message)
{
	bool is_lent = pool->lender >= 0 &&
		       lend_record(pool->lender, &task->loan, message->bytes, message->size, task->problem);

	if (is_lent)
		account_for_table(task->name, message->kind, message->size);
	if (message->kind == MESSAGE_DRAFT) {
		task->has_draft = is_lent;
		return;
	}
	task->has_table = is_lent;
	prune_now_and_then(pool, LEAST_LENT_SIZE + (message->kind == MESSAGE_MADE ? message->size : 0));
}

static void read_job(struct pool *pool, struct task *task)
{
	struct message message;

	while (has_whole_message(task->output) && receive_message(task->output, &message, UINT64_MAX, task->problem)) {
		lend_message(pool, task, &message);
		free(message.bytes);
	}
}

void read_jobs(struct pool *pool)
{
	vector_for_each(task, &pool->running)
		read_job(pool, *task);
}

void finish_job(struct pool *pool, pid_t pid, int wait_status)
{
	struct problem *problem;
	struct task *task;
	size_t index = 0;

	if (pid == pool->launcher.pid)
		pool->launcher.pid = 0;
	while (index < pool->running.count && pool->running.items[index]->pid != pid)
		index++;
	if (index == pool->running.count)
		return;
	task = take_running(pool, index);
	problem = task->problem;
	read_job(pool, task);

	if (problem->lacks_memory && task->memory < most_job_memory(pool)) {
		task->memory = most_job_memory(pool);
		wait_again(pool, task);
		return;
	}
	if (problem->lacks_memory)
		fail(problem, "it takes more than %" PRIu64 " MB, which is %s", task->memory >> 20,
		     task->memory < pool->limits.bytes ? "all that the machine can spare" : "--memory-limit");
	else if (WIFSIGNALED(wait_status))
		fail(problem, "the work on it ended with the signal '%s'", strsignal(WTERMSIG(wait_status)));
	else if (task->has_table && WEXITSTATUS(wait_status) == JOB_NOT_KEPT)
		account_for_unkept_table();
	end_task(pool, task, task->has_table ? NULL : problem->text[0] ? problem->text : "the work on it broke off");
}

static void account_for_late_task(const struct task *task)
{
	if (!task->has_table)
		account_for_task(task, "its table was not ready by the end");
}

void stop_lending(struct pool *pool)
{
	close(pool->lender);
	pool->lender = -1;
	vector_for_each(task, &pool->running)
		account_for_late_task(*task);
	visit_queue(&pool->waiting, account_for_late_task);
}

void end_pool(struct pool *pool)
{
	struct task *task;

	while (pool->running.count)
		kill_job(pool, 0, NULL);
	while ((task = dequeue(&pool->waiting, UINT64_MAX)))
		end_task(pool, task, NULL);
	free(pool->running.items);
	close(pool->launcher.socket);
	forget_cached_tables();
}
