// SPDX-License-Identifier: GPL-3.0-or-later
/* The loop of this process waits for no file: it has to catch processes that live for milliseconds. */
#include <error.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/account.h"
#include "lend/command.h"
#include "lend/events.h"
#include "lend/lender.h"
#include "lend/misses.h"
#include "lend/named.h"
#include "lend/scan.h"
#include "lend/subjects.h"
#include "process/machine.h"
#include "store/lent.h"
#include "util/allocate.h"
#include "util/clock.h"
#include "util/progress.h"
#include "util/replace.h"

#define DEFAULT_SECONDS 120
#define DEFAULT_MEGABYTES 4096

/* A lender shares the machine with what is being traced. */
#define MOST_JOBS_BY_DEFAULT 8

#define URGENT_NICE (-15)

/* A scan waits for a writer to finish, and scans take no more than a small part of the time. */
#define SCAN_DELAY_SECONDS 0.5
#define REST_PER_SCAN_SECOND 20

/* Scans that may find nothing get rarer for as long as they are asked for, up to this. */
#define LONGEST_PATIENCE_SECONDS 600

#define CHECK_OF_EVENTS_SECONDS 10

/* Descriptors for all but the rings and the files that are to get tables. */
#define SPARE_DESCRIPTORS 16

/* How long the tables that are unfinished at the end get, so that the next run has them. */
#define FINISHING_SECONDS 30
#define FINISHING_SECONDS_AFTER_SIGNAL 2

struct lender {
	struct command command;
	struct pool pool;
	struct tasks tasks;
	struct events events;
	struct misses misses;
	int signals, news;
	int named_files;	/* Keeps those mapped until the command starts; or -1. */

	bool is_ready, has_ended, was_signalled;
	int wait_status;	/* That it is to end with. */
	double scan_due, last_scan, rest_until, patience;
	double check_due;
	double progress_due;
	bool has_shown_progress;
};

/* Each file that waits has a descriptor.  No child inherits the priority.  Neither is a must. */
static void take_resources(struct lender *lender)
{
	rlim_t most = lender->command.descriptors.rlim_max, others = SPARE_DESCRIPTORS + lender->events.rings.count;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });
	lender->tasks.nr_descriptors = most - MIN(others, most);

	if (sched_getscheduler(0) == SCHED_OTHER && !getpriority(PRIO_PROCESS, 0) &&
	    !sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){ 0 }))
		setpriority(PRIO_PROCESS, 0, URGENT_NICE);
}

static void end_with(struct lender *lender, int wait_status)
{
	lender->wait_status = wait_status;
	lender->command.pid = 0;
	lender->has_ended = true;
}

static void reap_children(struct lender *lender)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == lender->command.pid)
			end_with(lender, status);
		finish_job(&lender->pool, pid, status);
	}
}

/* Without a command, a signal is the normal end. */
static void handle_signals(struct lender *lender)
{
	struct signalfd_siginfo info;

	while (!lender->has_ended && read(lender->signals, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGCHLD) {
			reap_children(lender);
		} else if (info.ssi_signo == JOB_SIGNAL) {
			read_jobs(&lender->pool);
		} else if (info.ssi_signo != SIGPIPE) {
			lender->was_signalled = true;
			if (lender->command.pid)
				pass_on_signal(&lender->command, &info);
			else
				end_with(lender, W_EXITCODE(EXIT_FINE, lender->command.words ? info.ssi_signo : 0));
		}
	}
}

static void scan(struct lender *lender)
{
	double began = now(), ended;

	lender->tasks.is_first_scan = lender->tasks.has_put_off_first;
	lender->tasks.has_put_off_first = false;
	scan_processes(&lender->tasks);
	lender->tasks.is_first_scan = false;
	ended = now();
	lender->rest_until = ended + REST_PER_SCAN_SECOND * (ended - began);
	lender->last_scan = ended;
	lender->scan_due = INFINITY;
}

static void plan_scan(struct lender *lender, double delay)
{
	lender->scan_due = MIN(lender->scan_due, MAX(now() + delay, lender->rest_until));
}

/* No event tells of a file that is mapped already, or makes up for one that was lost. */
static void scan_if_needed(struct lender *lender, bool is_lender_readable)
{
	if (lender->tasks.wants_scan_now)
		plan_scan(lender, 0);
	if (now() >= lender->scan_due || (lender->tasks.has_put_off_first && !lender->tasks.nr_first_left))
		scan(lender);
	if ((is_lender_readable && has_lost_loans(lender->tasks.lender)) || lender->events.has_lost_some)
		plan_scan(lender, SCAN_DELAY_SECONDS);
	if (lender->tasks.wants_scan && isinf(lender->scan_due)) {
		bool is_repeated = now() - lender->last_scan < lender->patience;

		lender->patience = is_repeated ? MIN(2 * lender->patience, LONGEST_PATIENCE_SECONDS) : SCAN_DELAY_SECONDS;
		plan_scan(lender, lender->patience);
	}
	lender->events.has_lost_some = lender->tasks.wants_scan = lender->tasks.wants_scan_now = false;
}

static void check_events(struct lender *lender)
{
	struct problem problem = { 0 };

	if (now() < lender->check_due)
		return;
	if (!renew_events(&lender->events, &problem))
		account_for_failure("new mappings", problem.text);
	lender->check_due = now() + CHECK_OF_EVENTS_SECONDS;
}

static void report_progress(struct lender *lender, size_t done, size_t all)
{
	if (now() < lender->progress_due)
		return;
	show_progress(done, all);
	lender->has_shown_progress = true;
	lender->progress_due = now() + progress_interval();
}

static void end_progress(struct lender *lender)
{
	if (lender->has_shown_progress)
		clear_progress();
	lender->has_shown_progress = false;
	lender->progress_due = INFINITY;
}

static void await_first_tables(struct lender *lender)
{
	const struct tasks *tasks = &lender->tasks;

	if (tasks->nr_first_left || tasks->has_put_off_first) {
		report_progress(lender, tasks->nr_first - tasks->nr_first_left, tasks->nr_first);
		return;
	}

	end_progress(lender);
	lender->is_ready = true;
	read_misses(&lender->misses);
	if (lender->named_files >= 0)
		close(lender->named_files);
	if (lender->news >= 0)
		write_all(lender->news, "", 1);
	else if (!lender->command.words || account_is_verbose)
		error(0, 0, "lending: %zu tables are in place", count_lent_tables());
	if (lender->command.words && !start_command(&lender->command))
		end_with(lender, W_EXITCODE(EXIT_TROUBLE, 0));
}

enum { LENDER, MISSES, SIGNALS, FIRST_RING };

/* Return a bit for each of the first three sources that is ready. */
static unsigned int wait_until(const struct lender *lender, double due)
{
	size_t count = FIRST_RING + lender->events.rings.count;
	const bool wants_misses = now() >= lender->misses.read_due;
	struct pollfd sources[count];

	due = wants_misses ? due : MIN(due, lender->misses.read_due);
	sources[LENDER] = (struct pollfd){ .fd = lender->tasks.lender, .events = POLLIN };
	sources[MISSES] = (struct pollfd){ .fd = wants_misses ? lender->tasks.lender : -1, .events = POLLPRI };
	sources[SIGNALS] = (struct pollfd){ .fd = lender->signals, .events = POLLIN };
	for (size_t i = FIRST_RING; i < count; i++)
		sources[i] = (struct pollfd){ .fd = lender->events.rings.items[i - FIRST_RING].fd, .events = POLLIN };
	poll(sources, count, MAX(0, (due - now()) * 1000 + 1));
	return !!sources[LENDER].revents << LENDER | !!sources[MISSES].revents << MISSES |
	       !!sources[SIGNALS].revents << SIGNALS;
}

/* Return when to do so again. */
static double tend_jobs(struct lender *lender)
{
	double time = now(), retry, next_turn, change;

	end_late_jobs(&lender->pool);
	retry = tend_tasks(&lender->tasks);
	next_turn = tend_misses(&lender->misses);
	change = next_change(&lender->pool, time);
	return MIN(MIN(retry, next_turn), change);
}

static void serve(struct lender *lender)
{
	for (unsigned int ready = 0; !lender->has_ended;) {
		double due;

		check_events(lender);
		scan_if_needed(lender, ready & 1 << LENDER);
		due = tend_jobs(lender);
		publish_failures();
		if (!lender->is_ready)
			await_first_tables(lender);

		due = MIN(MIN(due, lender->check_due), MIN(lender->scan_due, lender->progress_due));
		ready = wait_until(lender, lender->events.pending.count || lender->has_ended ? 0 : due);
		handle_events(&lender->events, &lender->tasks, &lender->misses);
		if (ready & 1 << MISSES)
			read_misses(&lender->misses);
		if (ready & 1 << SIGNALS)
			handle_signals(lender);
	}
}

/* Functions that the last samples were the first to meet still need their names. */
static void finish_names(struct lender *lender)
{
	const double deadline = now() + FINISHING_SECONDS_AFTER_SIGNAL;
	const int wait_status = lender->wait_status;

	read_misses(&lender->misses);
	for (lender->has_ended = false; !lender->has_ended && now() < deadline; handle_signals(lender)) {
		tend_misses(&lender->misses);
		if (!is_naming(&lender->misses))
			break;
		poll(&(struct pollfd){ .fd = lender->signals, .events = POLLIN }, 1, MAX(0, (deadline - now()) * 1000 + 1));
	}
	lender->wait_status = wait_status;
}

/* Otherwise a file that only short runs use would never get its table.  A signal ends this too. */
static void finish_tables(struct lender *lender)
{
	const double deadline = now() + (lender->was_signalled ? FINISHING_SECONDS_AFTER_SIGNAL : FINISHING_SECONDS);
	const size_t all = count_tasks(&lender->tasks);

	lender->progress_due = now() + progress_interval();
	for (lender->has_ended = false; !lender->has_ended && now() < deadline; handle_signals(lender)) {
		double due = tend_jobs(lender);

		if (!count_tasks(&lender->tasks))
			break;
		report_progress(lender, all - count_tasks(&lender->tasks), all);
		wait_until(lender, MIN(MIN(due, deadline), lender->progress_due));
	}
	end_progress(lender);
}

/* The events come before the first scan, so that nothing is mapped between the two. */
static bool begin(struct lender *lender, char *const *named, struct problem *problem)
{
	lender->tasks.lender = lender->misses.lender = open_lender(problem);
	if (lender->tasks.lender < 0)
		return false;
	if (named && descends_from_subject(getpid()))
		lender->named_files = map_named_files(named);
	if (!open_events(&lender->events, problem))
		return false;
	lender->signals = catch_signals(&lender->command, problem);
	return lender->signals >= 0;
}

struct lending default_lending(void)
{
	return (struct lending){
		.nr_jobs = MIN(count_processors(), MOST_JOBS_BY_DEFAULT), .news = -1,
		.limits = { DEFAULT_SECONDS, (uint64_t)DEFAULT_MEGABYTES << 20 },
	};
}

int lend_tables(const struct lending *request)
{
	struct lender lender = {
		.command.words = request->command, .news = request->news, .named_files = -1,
		.pool.launcher.socket = -1,
		.misses = { .pool = &lender.pool, .wants_names = request->wants_names, .is_generous = request->is_generous },
		.tasks = { &lender.pool, .nr_slots = request->nr_jobs, .limits = request->limits, .has_put_off_first = true },
	};
	struct problem problem = { 0 };
	bool has_store;

	if (!begin(&lender, request->named, &problem)) {
		error(0, 0, "%s", problem.text);
		close_events(&lender.events);
		return EXIT_TROUBLE;
	}
	has_store = store_make(LENT_DIRECTORY, LENT_DIRECTORY_MODE, &problem);
	if (!has_store)
		error(0, 0, "no table will be stored: %s: %s", LENT_DIRECTORY, problem.text);

	take_resources(&lender);
	begin_tasks(&lender.tasks);
	lender.check_due = now() + CHECK_OF_EVENTS_SECONDS;
	lender.progress_due = now() + progress_interval();
	serve(&lender);

	close_events(&lender.events);
	if (request->wants_names && lender.is_ready)
		finish_names(&lender);
	end_misses(&lender.misses);
	if (lender.news >= 0)
		close(lender.news);
	stop_lending(&lender.tasks);
	if (has_store)
		finish_tables(&lender);
	end_tasks(&lender.tasks);
	end_pool(&lender.pool);
	give_account();
	return end_as(lender.wait_status);
}
