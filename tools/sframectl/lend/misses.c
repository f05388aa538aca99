// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A job starts from nothing, and its table for a page replaces the last.  So it is also
 * given the page's earlier misses, which may be all that says where an instruction begins.
 *
 * Each process, and each user, has an allowance of processor time: much at first, and then a
 * small share.  One that makes new code without end gets its answers later, and delays no other.
 */
#include <math.h>
#include <sys/param.h>

#include "lend/account.h"
#include "lend/code-job.h"
#include "lend/kernel.h"
#include "lend/misses.h"
#include "lend/subjects.h"
#include "live/snapshot.h"
#include "util/allocate.h"
#include "util/clock.h"

/* Between two readings, if the first has had something for us, and if not. */
#define SHORT_PAUSE_SECONDS 0.005
#define LONG_PAUSE_SECONDS 0.05

#define MOST_ASKERS 256
#define MOST_MISSES_KEPT 512
#define MOST_PAGES_PER_JOB 32

/* A user has one job at a time, unless that is slow. */
#define MOST_JOBS 8
#define MOST_JOBS_OF_USER 3

/* The parts of the time that they get, of which they can save up so much. */
#define SHARE_OF_PROCESS 0.0125
#define SHARE_OF_USER 0.1
#define SAVING_SECONDS 240

enum stage { ANSWERED, WAITING, IN_HAND };

struct payer {
	unsigned int id;
	double paid_until;	/* It has to wait for as long as this lies ahead. */
};

/* A process.  Its newest miss is the last. */
struct asker {
	struct payer payer;
	pid_t thread;
	uid_t user;
	double last_asked;
	bool has_job;
	double work;		/* The processor time of that, once it has told. */
	size_t count;
	struct stacktrace_miss misses[MOST_MISSES_KEPT];
	u8 stages[MOST_MISSES_KEPT];
};

static bool wants_job(const struct asker *asker)
{
	return !asker->has_job && memchr(asker->stages, WAITING, asker->count);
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

static struct asker *asker_of(struct misses *misses, pid_t pid)
{
	struct asker *oldest = NULL;

	vector_for_each(asker, &misses->askers) {
		if ((*asker)->payer.id == (unsigned int)pid)
			return *asker;
		if (!(*asker)->has_job && (!oldest || (*asker)->last_asked < oldest->last_asked))
			oldest = *asker;
	}
	if (!oldest || misses->askers.count < MOST_ASKERS)
		oldest = *vector_add(&misses->askers) = allocated(calloc(1, sizeof(*oldest)));
	oldest->payer = (struct payer){ pid, -INFINITY };
	oldest->count = 0;
	return oldest;
}

/* A miss that is in hand has been noted before its answer was there. */
static void keep_miss(struct asker *asker, const struct stacktrace_miss *miss)
{
	size_t at = 0;

	while (at < asker->count && asker->misses[at].addr != miss->addr)
		at++;
	if (at < asker->count && asker->stages[at] == IN_HAND)
		return;
	if (at < asker->count || asker->count == MOST_MISSES_KEPT) {
		at %= asker->count--;
		memmove(asker->misses + at, asker->misses + at + 1, (asker->count - at) * sizeof(*miss));
		memmove(asker->stages + at, asker->stages + at + 1, asker->count - at);
	}
	asker->misses[asker->count] = *miss;
	asker->stages[asker->count++] = WAITING;
	asker->thread = miss->thread;
	asker->user = miss->user;
	asker->last_asked = now();
}

void read_misses(struct misses *misses)
{
	struct stacktrace_miss noted[STACKTRACE_MAX_MISSES];
	size_t count = take_misses(misses->lender, noted, ARRAY_SIZE(noted));
	double time = now(), pause = count ? LONG_PAUSE_SECONDS : 0;

	for (size_t i = 0; i < count; i++) {
		struct asker *asker = is_subject(noted[i].pid) ? asker_of(misses, noted[i].pid) : NULL;

		if (asker)
			keep_miss(asker, &noted[i]);
		if (asker && asker->payer.paid_until <= time)
			pause = SHORT_PAUSE_SECONDS;
	}
	misses->read_due = time + pause;
}

static bool has_page(const u64 *pages, size_t count, u64 addr)
{
	while (count && pages[count - 1] != page_start(addr))
		count--;
	return count;
}

/* Take in hand all misses in the pages of the newest. */
static void take_in_hand(struct asker *asker)
{
	u64 pages[MOST_PAGES_PER_JOB];
	size_t nr_pages = 0;

	for (size_t i = asker->count; i-- && nr_pages < ARRAY_SIZE(pages);)
		if (asker->stages[i] == WAITING && !has_page(pages, nr_pages, asker->misses[i].addr))
			pages[nr_pages++] = page_start(asker->misses[i].addr);
	for (size_t i = 0; i < asker->count; i++)
		if (has_page(pages, nr_pages, asker->misses[i].addr))
			asker->stages[i] = IN_HAND;
}

static void settle(struct misses *misses, struct asker *asker, double seconds)
{
	charge(&asker->payer, seconds, SHARE_OF_PROCESS);
	charge(payer_of_user(misses, asker->user), seconds, SHARE_OF_USER);
	for (size_t i = 0; i < asker->count; i++)
		asker->stages[i] = asker->stages[i] == IN_HAND ? ANSWERED : asker->stages[i];
	asker->has_job = false;
}

static void run(const struct job *job, int output, int launcher)
{
	struct stacktrace_miss taken[MOST_MISSES_KEPT] = { 0 };
	const struct asker *asker = job->subject;
	size_t count = 0;

	for (size_t i = 0; i < asker->count; i++)
		if (asker->stages[i] == IN_HAND)
			taken[count++] = asker->misses[i];
	run_code_job(asker->thread, taken, count, output, launcher);
}

static void lend_answer(struct job *job, const struct message *message)
{
	const struct misses *misses = job->owner;
	struct asker *asker = job->subject;

	if (message->kind == MESSAGE_WORK)
		asker->work = *(const double *)message->bytes;
	else if (lend_page(misses->lender, asker->thread, asker->user, message->bytes, message->size, &job->problem))
		account_for_page();
}

static void finish(struct job *job, int wait_status __attribute__((unused)))
{
	struct misses *misses = job->owner;
	struct asker *asker = job->subject;

	if (job->problem.text[0])
		account_for_failure("generated code", job->problem.text);
	read_misses(misses);
	settle(misses, asker, MIN(asker->work, now() - job->began));
	misses->nr_running--;
}

static const struct job_kind for_misses = { run, lend_answer, finish };

/* If there can be no job now, walks will ask again. */
static void answer(struct misses *misses, struct asker *asker)
{
	struct job job = { .kind = &for_misses, .owner = misses, .subject = asker };

	take_in_hand(asker);
	asker->work = INFINITY;
	asker->has_job = start_job(misses->pool, &job, -1, CODE_JOB_SECONDS);
	if (asker->has_job)
		misses->nr_running++;
	else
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
	while (misses->nr_running < MOST_JOBS) {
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

void end_misses(struct misses *misses)
{
	abandon_jobs(misses->pool, &for_misses);
	vector_for_each(asker, &misses->askers)
		free(*asker);
	free(misses->askers.items);
	free(misses->users.items);
	*misses = (struct misses){ 0 };
}
