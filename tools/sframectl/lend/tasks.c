// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A job that has turned out slow, or whose draft has been lent, gives up its slot and
 * runs on beside the others, so that it holds up none of them.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/account.h"
#include "lend/file-job.h"
#include "lend/tasks.h"
#include "store/lent.h"
#include "util/allocate.h"
#include "util/clock.h"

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
static uint64_t most_job_memory(const struct tasks *tasks)
{
	return MIN(tasks->limits.bytes, tasks->memory / 4 * 3);
}

void begin_tasks(struct tasks *tasks)
{
	begin_queue(&tasks->waiting);
	tasks->memory = memory_for_jobs();
	tasks->kept_since_pruning = PRUNING_INTERVAL;
	find_cached_tables();
}

/* A task has one descriptor, and a second while it runs. */
static size_t max_running(const struct tasks *tasks)
{
	return MAX(MIN(tasks->nr_slots + MAX_SLOW_JOBS, tasks->nr_descriptors / 4), 1);
}

static size_t max_waiting(const struct tasks *tasks)
{
	return MAX(tasks->nr_descriptors, 2 * max_running(tasks) + 1) - 2 * max_running(tasks);
}

/* Once the queue is half full, no user can have more waiting than there is room left. */
static enum loan_result admit(const struct tasks *tasks, struct loan *loan, pid_t thread, const struct mapping *mapping,
			      struct problem *problem)
{
	size_t room = max_waiting(tasks) - MIN(tasks->waiting.count, max_waiting(tasks));

	if (room <= tasks->waiting.count) {
		enum loan_result result = begin_loan(tasks->lender, loan, thread, mapping, true, problem);

		if (result != LOAN_BEGUN)
			return result;
		if (count_waiting_of(&tasks->waiting, loan->user) >= room) {
			fail(problem, "it was never its turn, since too few files can be open; raise 'ulimit -n'");
			return LOAN_UNDECIDED;
		}
	}
	return begin_loan(tasks->lender, loan, thread, mapping, false, problem);
}

static void add_task(struct tasks *tasks, const struct loan *loan, const struct mapping *mapping)
{
	struct task *task = allocated(malloc(sizeof(*task)));

	*task = (struct task){
		.loan = *loan, .name = allocated(strdup(mapping->path)), .text_size = mapping->end - mapping->start,
		.is_first = tasks->is_first_scan,
	};
	task->memory = MIN(LEAST_JOB_MEMORY + MEMORY_PER_TEXT_BYTE * task->text_size, most_job_memory(tasks));
	tasks->nr_first += task->is_first;
	tasks->nr_first_left += task->is_first;
	enqueue(&tasks->waiting, task);
}

enum loan_result offer_file(struct tasks *tasks, pid_t thread, const struct mapping *mapping)
{
	struct problem problem = { 0 };
	struct loan loan;
	enum loan_result result = admit(tasks, &loan, thread, mapping, &problem);

	if (result == LOAN_BEGUN)
		add_task(tasks, &loan, mapping);
	if (result == LOAN_UNDECIDED && count_tasks(tasks)) {
		tasks->has_put_off = true;
		tasks->has_put_off_first |= tasks->is_first_scan;
	}

	/* Code that is itself in a shared mapping is a JIT compiler's, and stays so. */
	tasks->wants_scan |= result == LOAN_BEING_WRITTEN && !mapping->is_shared;
	if (result == LOAN_BEING_WRITTEN || result == LOAN_REFUSED)
		account_for_failure(mapping->path, problem.text);
	else if (problem.text[0])
		account_for_miss(mapping, problem.text);
	else
		account_for_hit(mapping);
	return result;
}

/* WHY is NULL if it has succeeded.  The kernel keeps the loan either way, so no file is tried twice. */
static void end_task(struct tasks *tasks, struct task *task, const char *why)
{
	if (why && tasks->lender >= 0)
		account_for_task(task, why);
	close(task->loan.file);
	tasks->nr_first_left -= task->is_first;
	free(task->name);
	free(task);

	if (tasks->has_put_off && !tasks->waiting.count) {
		tasks->has_put_off = false;
		tasks->wants_scan_now = true;
	}
}

static void prune_now_and_then(struct tasks *tasks, size_t kept)
{
	tasks->kept_since_pruning += kept;
	if (tasks->kept_since_pruning < PRUNING_INTERVAL)
		return;
	tasks->kept_since_pruning = 0;
	if (!fork_helper(&(const int){ STDERR_FILENO }, 1)) {
		prune_lent_store();
		_exit(EXIT_SUCCESS);
	}
}

static void run(const struct job *job, int output, int launcher)
{
	const struct tasks *tasks = job->owner;
	const struct task *task = job->subject;

	run_file_job(&task->loan, output, launcher, &(struct limits){ tasks->limits.seconds, task->memory },
		     tasks->lender >= 0 && !task->is_first && !task->has_draft);
}

static void lend_message(struct job *job, const struct message *message)
{
	struct tasks *tasks = job->owner;
	struct task *task = job->subject;
	bool is_lent = tasks->lender >= 0 &&
		       lend_record(tasks->lender, &task->loan, message->bytes, message->size, &job->problem);

	if (is_lent)
		account_for_table(task->name, message->kind, message->size);
	if (message->kind == MESSAGE_DRAFT) {
		task->has_draft = is_lent;
		return;
	}
	task->has_table = is_lent;
	prune_now_and_then(tasks, LEAST_LENT_SIZE + (message->kind == MESSAGE_MADE ? message->size : 0));
}

static void finish(struct job *job, int wait_status)
{
	struct problem *problem = &job->problem;
	struct tasks *tasks = job->owner;
	struct task *task = job->subject;

	if (wait_status == JOB_ABANDONED) {
		end_task(tasks, task, NULL);
		return;
	}
	if (wait_status != JOB_LATE && problem->lacks_memory && task->memory < most_job_memory(tasks)) {
		task->memory = most_job_memory(tasks);
		enqueue(&tasks->waiting, task);
		return;
	}

	if (wait_status == JOB_LATE)
		fail(problem, "not done after %u seconds, which is --time-limit", tasks->limits.seconds);
	else if (problem->lacks_memory)
		fail(problem, "it takes more than %" PRIu64 " MB, which is %s", task->memory >> 20,
		     task->memory < tasks->limits.bytes ? "all that the machine can spare" : "--memory-limit");
	else if (WIFSIGNALED(wait_status))
		fail(problem, "the work on it ended with the signal '%s'", strsignal(WTERMSIG(wait_status)));
	else if (task->has_table && WEXITSTATUS(wait_status) == JOB_NOT_KEPT)
		account_for_unkept_table();
	end_task(tasks, task, task->has_table ? NULL : problem->text[0] ? problem->text : "the work on it broke off");
}

static const struct job_kind for_file = { run, lend_message, finish };

size_t count_tasks(const struct tasks *tasks)
{
	return tasks->waiting.count + count_jobs(tasks->pool, &for_file);
}

/* What is lacking may come back, so the task waits again until it has had its time. */
static bool start_task(struct tasks *tasks, struct task *task)
{
	struct job job = { .kind = &for_file, .owner = tasks, .subject = task };

	if (start_job(tasks->pool, &job, task->loan.file, tasks->limits.seconds))
		return true;

	task->first_tried = task->first_tried ?: now();
	if (now() < task->first_tried + tasks->limits.seconds)
		enqueue(&tasks->waiting, task);
	else
		end_task(tasks, task, job.problem.text);
	return false;
}

static struct task *next_to_start(struct tasks *tasks)
{
	const size_t nr_running = count_jobs(tasks->pool, &for_file);
	uint64_t memory = tasks->memory;
	size_t nr_slow = 0;

	vector_for_each(job, &tasks->pool->jobs) {
		const struct task *task = (*job)->subject;

		if ((*job)->kind != &for_file)
			continue;
		nr_slow += now() >= (*job)->began + SLOW_SECONDS || task->has_draft;
		memory -= task->memory;
	}
	if (nr_running >= max_running(tasks) || memory < LEAST_JOB_MEMORY ||
	    nr_running - MIN(nr_slow, MAX_SLOW_JOBS) >= tasks->nr_slots)
		return NULL;
	return dequeue(&tasks->waiting, memory);
}

double tend_tasks(struct tasks *tasks)
{
	struct task *task;

	while ((task = next_to_start(tasks)))
		if (!start_task(tasks, task))
			return now() + SLOW_SECONDS;
	return INFINITY;
}

static void account_for_late_task(const struct task *task)
{
	if (!task->has_table)
		account_for_task(task, "its table was not ready by the end");
}

void stop_lending(struct tasks *tasks)
{
	close(tasks->lender);
	tasks->lender = -1;
	vector_for_each(job, &tasks->pool->jobs)
		if ((*job)->kind == &for_file)
			account_for_late_task((*job)->subject);
	visit_queue(&tasks->waiting, account_for_late_task);
}

void end_tasks(struct tasks *tasks)
{
	struct task *task;

	abandon_jobs(tasks->pool, &for_file);
	while ((task = dequeue(&tasks->waiting, UINT64_MAX)))
		end_task(tasks, task, NULL);
	forget_cached_tables();
}
