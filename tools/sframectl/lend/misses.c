// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Each process, and each user, has an allowance of processor time: much at first, and then a
 * small share.  One that makes new code without end gets its answers later, and delays no other.
 */
#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "lend/account.h"
#include "lend/backlog.h"
#include "lend/code-job.h"
#include "lend/kernel.h"
#include "lend/misses.h"
#include "lend/perf-map.h"
#include "lend/subjects.h"
#include "util/allocate.h"
#include "util/clock.h"

/* Between two readings, if the first has had something for us, and if not. */
#define SHORT_PAUSE_SECONDS 0.005
#define LONG_PAUSE_SECONDS 0.05

#define MOST_ASKERS 256

/* A user has one job at a time, unless that is slow. */
#define MOST_JOBS 8
#define MOST_JOBS_OF_USER 3

/* The parts of the time that they get, of which they can save up so much. */
#define SHARE_OF_PROCESS 0.0125
#define SHARE_OF_USER 0.1
#define SAVING_SECONDS 240

/* A process's runtime is sought again when it maps code, and otherwise ever more seldom. */
#define FIRST_PATIENCE_SECONDS 0.01
#define LAST_PATIENCE_SECONDS 60

struct payer {
	unsigned int id;
	double paid_until;	/* It has to wait for as long as this lies ahead. */
};

/* A process. */
struct asker {
	struct payer payer;
	pid_t thread;
	uid_t user;
	double last_asked;
	bool has_job;
	double work;		/* The processor time of that, once it has told. */
	struct runtime runtime;
	double seek_due, patience;
	struct backlog backlog;
};

static bool wants_job(const struct asker *asker)
{
	return !asker->has_job && has_waiting(&asker->backlog);
}

static void charge(struct payer *payer, double seconds, double share)
{
	payer->paid_until = MAX(payer->paid_until, now() - SAVING_SECONDS) + seconds / share;
}

/* One who has saved up all that can be is as good as new, and makes room. */
static struct payer *payer_of_user(struct misses *misses, uid_t user)
{
	struct payer *payer = NULL;

	vector_for_each(known, &misses->users) {
		if (known->id == user)
			return known;
		payer = known->paid_until < now() - SAVING_SECONDS ? known : payer;
	}
	payer = payer ?: vector_add(&misses->users);
	*payer = (struct payer){ user, -INFINITY };
	return payer;
}

/* With a runtime go its salt, and so all its names. */
static double worth_of(const struct asker *asker)
{
	return asker->last_asked + (asker->runtime.state == RUNTIME_FOUND ? LAST_PATIENCE_SECONDS : 0);
}

static struct asker *asker_of(struct misses *misses, pid_t pid)
{
	struct asker *oldest = NULL;

	vector_for_each(asker, &misses->askers) {
		if ((*asker)->payer.id == (unsigned int)pid)
			return *asker;
		if (!(*asker)->has_job && (!oldest || worth_of(*asker) < worth_of(oldest)))
			oldest = *asker;
	}
	if (!oldest || misses->askers.count < MOST_ASKERS)
		oldest = *vector_add(&misses->askers) = allocated(calloc(1, sizeof(*oldest)));
	oldest->payer = (struct payer){ pid, -INFINITY };
	oldest->runtime.state = RUNTIME_UNSOUGHT;
	oldest->seek_due = oldest->patience = 0;
	oldest->backlog.count = 0;
	return oldest;
}

static bool is_news(const struct asker *asker, const struct stacktrace_miss *miss)
{
	if (miss->flags & STACKTRACE_MISS_RUNTIME)
		return now() >= asker->seek_due;
	return !(miss->flags & STACKTRACE_MISS_NAME) || !is_in_perf_map(asker->runtime.lent.salt, miss->addr);
}

void read_misses(struct misses *misses)
{
	struct stacktrace_miss noted[STACKTRACE_MAX_MISSES];
	size_t count = take_misses(misses->lender, noted, ARRAY_SIZE(noted), misses->wants_names);
	double time = now(), pause = count ? LONG_PAUSE_SECONDS : 0;

	for (size_t i = 0; i < count; i++) {
		struct asker *asker = is_subject(noted[i].pid) ? asker_of(misses, noted[i].pid) : NULL;

		if (asker)
			asker->last_asked = time;
		if (!asker || !is_news(asker, &noted[i]))
			continue;
		keep_miss(&asker->backlog, &noted[i]);
		asker->thread = noted[i].thread;
		asker->user = noted[i].user;
		if (asker->payer.paid_until <= time)
			pause = SHORT_PAUSE_SECONDS;
	}
	misses->read_due = time + pause;
}

void note_new_code(struct misses *misses, pid_t pid)
{
	vector_for_each(asker, &misses->askers) {
		if ((*asker)->payer.id != (unsigned int)pid)
			continue;
		(*asker)->patience = 0;
		(*asker)->seek_due = MIN((*asker)->seek_due, now() + FIRST_PATIENCE_SECONDS);
	}
}

static void settle(struct misses *misses, struct asker *asker, double seconds)
{
	charge(&asker->payer, seconds, misses->is_generous ? SHARE_OF_USER : SHARE_OF_PROCESS);
	charge(payer_of_user(misses, asker->user), seconds, SHARE_OF_USER);
	put_down(&asker->backlog);
	asker->has_job = false;
}

/* A thread can end long before its process, and the first before the others. */
static pid_t thread_of(const struct asker *asker)
{
	return tgkill(asker->payer.id, asker->thread, 0) && errno == ESRCH ? (pid_t)asker->payer.id : asker->thread;
}

static void run(const struct job *job, int output, int launcher)
{
	const struct misses *misses = job->owner;
	const struct asker *asker = job->subject;
	struct question *question = make_question(&asker->backlog);

	question->runtime = asker->runtime;
	question->wants_names = misses->wants_names;
	run_code_job(asker->payer.id, thread_of(asker), question, output, launcher);
}

static void take_runtime(struct job *job, const struct runtime *runtime)
{
	const struct misses *misses = job->owner;
	struct asker *asker = job->subject;
	const u64 salt = asker->runtime.lent.salt;

	asker->runtime = *runtime;
	asker->runtime.lent.salt = salt;

	/* The patience has gone if the process has mapped code meanwhile, and so may be another program by now. */
	if (!asker->patience)
		asker->runtime.state = RUNTIME_STARTING;
	else if (runtime->state == RUNTIME_NONE)
		asker->seek_due = now() + LAST_PATIENCE_SECONDS;
	else if (runtime->state == RUNTIME_FOUND && misses->wants_names)
		lend_runtime(misses->lender, thread_of(asker), asker->user, asker->runtime.lent, &job->problem);
}

static void take_message(struct job *job, const struct message *message)
{
	const struct misses *misses = job->owner;
	struct asker *asker = job->subject;

	if (message->kind == MESSAGE_WORK)
		asker->work = *(const double *)message->bytes;
	else if (message->kind == MESSAGE_RUNTIME)
		take_runtime(job, message->bytes);
	else if (message->kind == MESSAGE_NAMES)
		remember_written(message);
	else if (lend_page(misses->lender, thread_of(asker), asker->user, message->bytes, message->size, &job->problem))
		account_for_page();
}

static void finish(struct job *job, int wait_status __attribute__((unused)))
{
	struct misses *misses = job->owner;
	struct asker *asker = job->subject;

	if (job->problem.text[0])
		account_for_failure(misses->wants_names ? "interpreted or generated code" : "generated code", job->problem.text);
	read_misses(misses);
	settle(misses, asker, MIN(asker->work, now() - job->began));
}

static const struct job_kind for_misses = { run, take_message, finish };

/* The process may have become another program, none of whose names may be the same as an earlier one. */
static void plan_seeking(struct asker *asker)
{
	asker->runtime.state = RUNTIME_UNSOUGHT;
	arc4random_buf(&asker->runtime.lent.salt, sizeof(asker->runtime.lent.salt));
	asker->patience = MIN(2 * asker->patience + FIRST_PATIENCE_SECONDS, LAST_PATIENCE_SECONDS);
	asker->seek_due = now() + asker->patience;
}

/* If there can be no job now, walks will ask again. */
static void answer(struct misses *misses, struct asker *asker)
{
	struct job job = { .kind = &for_misses, .owner = misses, .subject = asker };

	if (take_in_hand(&asker->backlog) || asker->runtime.state == RUNTIME_UNSOUGHT || asker->runtime.state == RUNTIME_STARTING)
		plan_seeking(asker);
	asker->work = INFINITY;
	asker->has_job = start_job(misses->pool, &job, -1, CODE_JOB_SECONDS);
	if (!asker->has_job)
		settle(misses, asker, SHORT_PAUSE_SECONDS);
}

static double turn_of(struct misses *misses, const struct asker *asker)
{
	double turn = MAX(asker->payer.paid_until, payer_of_user(misses, asker->user)->paid_until);
	unsigned int nr_jobs = 0;

	vector_for_each(job, &misses->pool->jobs)
		if ((*job)->kind == &for_misses && ((struct asker *)(*job)->subject)->user == asker->user)
			turn = ++nr_jobs < MOST_JOBS_OF_USER ? MAX(turn, (*job)->began + SLOW_SECONDS) : INFINITY;
	return turn;
}

double tend_misses(struct misses *misses)
{
	while (count_jobs(misses->pool, &for_misses) < MOST_JOBS) {
		struct asker *first = NULL;
		double first_turn = INFINITY;

		vector_for_each(asker, &misses->askers) {
			double turn = wants_job(*asker) ? turn_of(misses, *asker) : INFINITY;

			if (turn < first_turn ||
			    (first && turn == first_turn && (*asker)->payer.paid_until < first->payer.paid_until)) {
				first = *asker;
				first_turn = turn;
			}
		}
		if (!first || first_turn > now())
			return first_turn;
		answer(misses, first);
	}
	return INFINITY;
}

bool is_naming(const struct misses *misses)
{
	return misses->wants_names && count_jobs(misses->pool, &for_misses);
}

void end_misses(struct misses *misses)
{
	abandon_jobs(misses->pool, &for_misses);
	vector_for_each(asker, &misses->askers)
		free(*asker);
	free(misses->askers.items);
	free(misses->users.items);
	forget_written();
	*misses = (struct misses){ .pool = misses->pool };
}
