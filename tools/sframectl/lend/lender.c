// SPDX-License-Identifier: GPL-3.0-or-later
/* The loop of this process waits for no file: it has to catch processes that live for milliseconds. */
#include <error.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/account.h"
#include "lend/events.h"
#include "lend/lender.h"
#include "lend/scan.h"
#include "store/lent.h"
#include "util/clock.h"
#include "util/printable.h"
#include "util/progress.h"

#define URGENT_NICE (-15)

/* A scan waits for a writer to finish, and scans take no more than a small part of the time. */
#define SCAN_DELAY_SECONDS 0.5
#define REST_PER_SCAN_SECOND 20

/* Scans that may find nothing get rarer for as long as they are asked for, up to this. */
#define LONGEST_PATIENCE_SECONDS 600

#define CHECK_OF_EVENTS_SECONDS 10

/* Descriptors for all but the files that wait. */
#define SPARE_DESCRIPTORS 32

/* As a shell has them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND, EXIT_SIGNALLED };

struct lender {
	const struct lending *request;
	struct pool pool;
	struct events events;
	int signals;

	/* What the command is to inherit. */
	sigset_t old_mask;
	struct sigaction old_child_action;
	struct rlimit old_descriptors;

	bool is_ready, has_ended;
	pid_t command;
	int status;
	double scan_due, last_scan, rest_until, patience;
	double check_due;
	double progress_due;
	bool has_shown_progress;
};

static bool catch_signals(struct lender *lender, struct problem *problem)
{
	static const int caught[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE };
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		struct sigaction action;

		/* What nohup has had ignored stays so. */
		if (caught[i] != SIGHUP || sigaction(SIGHUP, NULL, &action) || action.sa_handler != SIG_IGN)
			sigaddset(&mask, caught[i]);
	}
	sigprocmask(SIG_BLOCK, &mask, &lender->old_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &lender->old_child_action);
	lender->signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	return lender->signals >= 0 || fail_errno(problem, "cannot catch signals");
}

/* Each file that waits has a descriptor.  No child inherits the priority.  Neither is a must. */
static void take_resources(struct lender *lender)
{
	rlim_t most, others = SPARE_DESCRIPTORS + lender->events.rings.count + 2 * lender->pool.nr_slots;

	getrlimit(RLIMIT_NOFILE, &lender->old_descriptors);
	most = lender->old_descriptors.rlim_max;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });
	lender->pool.max_waiting = most > others ? most - others : 1;

	if (sched_getscheduler(0) == SCHED_OTHER && !getpriority(PRIO_PROCESS, 0) &&
	    !sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){ 0 }))
		setpriority(PRIO_PROCESS, 0, URGENT_NICE);
}

static void start_command(struct lender *lender)
{
	char **command = lender->request->command;
	int cause;

	lender->command = fork();
	if (lender->command > 0)
		return;
	if (lender->command < 0) {
		error(0, errno, "cannot start the command");
		lender->status = EXIT_TROUBLE;
		lender->has_ended = true;
		return;
	}

	setrlimit(RLIMIT_NOFILE, &lender->old_descriptors);
	signal(SIGXFSZ, SIG_DFL);
	sigaction(SIGCHLD, &lender->old_child_action, NULL);
	sigprocmask(SIG_SETMASK, &lender->old_mask, NULL);
	execvp(command[0], command);
	cause = errno;
	error(0, cause, "cannot run %s", printable(command[0]));
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static void reap_children(struct lender *lender)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != lender->command) {
			finish_job(&lender->pool, pid, status);
			continue;
		}
		lender->status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
		lender->has_ended = true;
	}
}

/* What a key on the terminal has sent, the command has had already. */
static void pass_on(const struct lender *lender, const struct signalfd_siginfo *info)
{
	bool is_from_key = info->ssi_code == SI_KERNEL && info->ssi_signo != SIGHUP;

	if (!is_from_key || getpgid(lender->command) != getpgrp())
		kill(lender->command, info->ssi_signo);
}

static void handle_signals(struct lender *lender)
{
	struct signalfd_siginfo info;

	while (!lender->has_ended && read(lender->signals, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGCHLD) {
			reap_children(lender);
		} else if (info.ssi_signo == SIGPIPE) {
			continue;
		} else if (lender->command) {
			pass_on(lender, &info);
		} else {
			lender->status = lender->request->command ? EXIT_SIGNALLED + (int)info.ssi_signo : EXIT_FINE;
			lender->has_ended = true;
		}
	}
}

static void scan(struct lender *lender)
{
	double began = now(), ended;

	scan_processes(&lender->pool);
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
	if (now() >= lender->scan_due)
		scan(lender);
	if ((is_lender_readable && has_lost_loans(lender->pool.lender)) || lender->events.has_lost_some)
		plan_scan(lender, SCAN_DELAY_SECONDS);
	if (lender->pool.wants_scan && isinf(lender->scan_due)) {
		bool is_repeated = now() - lender->last_scan < lender->patience;

		lender->patience = is_repeated ? MIN(2 * lender->patience, LONGEST_PATIENCE_SECONDS) : SCAN_DELAY_SECONDS;
		plan_scan(lender, lender->patience);
	}
	lender->events.has_lost_some = lender->pool.wants_scan = false;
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

static void await_first_tables(struct lender *lender)
{
	const struct pool *pool = &lender->pool;

	if (pool->nr_first_left) {
		if (now() >= lender->progress_due) {
			show_progress(pool->nr_first - pool->nr_first_left, pool->nr_first);
			lender->has_shown_progress = true;
			lender->progress_due = now() + progress_interval();
		}
		return;
	}

	if (lender->has_shown_progress)
		clear_progress();
	lender->progress_due = INFINITY;
	lender->is_ready = true;
	if (!lender->request->command || account_is_verbose)
		error(0, 0, "lending: %zu tables are in place", count_lent_tables());
	if (lender->request->command)
		start_command(lender);
}

enum { LENDER, SIGNALS, FIRST_RING };

/* Return a bit for each of the first two sources that is ready. */
static unsigned int wait_until(const struct lender *lender, double due)
{
	size_t count = FIRST_RING + lender->events.rings.count;
	struct pollfd sources[count];

	sources[LENDER] = (struct pollfd){ .fd = lender->pool.lender, .events = POLLIN };
	sources[SIGNALS] = (struct pollfd){ .fd = lender->signals, .events = POLLIN };
	for (size_t i = FIRST_RING; i < count; i++)
		sources[i] = (struct pollfd){ .fd = lender->events.rings.items[i - FIRST_RING].fd, .events = POLLIN };
	poll(sources, count, MAX(0, (due - now()) * 1000 + 1));
	return !!sources[LENDER].revents << LENDER | !!sources[SIGNALS].revents << SIGNALS;
}

static void serve(struct lender *lender)
{
	for (unsigned int ready = 0; !lender->has_ended;) {
		double due;

		check_events(lender);
		scan_if_needed(lender, ready & 1 << LENDER);
		due = tend_pool(&lender->pool);
		if (!lender->is_ready)
			await_first_tables(lender);

		due = MIN(MIN(due, lender->check_due), MIN(lender->scan_due, lender->progress_due));
		ready = wait_until(lender, lender->events.pending.count || lender->has_ended ? 0 : due);
		handle_events(&lender->events, &lender->pool);
		if (ready & 1 << SIGNALS)
			handle_signals(lender);
	}
}

int lend_tables(const struct lending *request)
{
	struct lender lender = {
		.request = request, .pool = { .nr_slots = request->nr_jobs, .limits = request->limits },
	};
	struct problem problem = { 0 };

	/* The events come before the scan, so that nothing is mapped between the two. */
	lender.pool.lender = open_lender(&problem);
	if (lender.pool.lender < 0 || !can_open_mapped_files(&problem) || !open_events(&lender.events, &problem) ||
	    !catch_signals(&lender, &problem)) {
		error(0, 0, "%s", problem.text);
		close_events(&lender.events);
		return EXIT_TROUBLE;
	}
	if (!prepare_lent_store(&problem))
		error(0, 0, "no table will be stored: %s", problem.text);

	take_resources(&lender);
	begin_pool(&lender.pool);
	lender.check_due = now() + CHECK_OF_EVENTS_SECONDS;
	lender.progress_due = now() + progress_interval();
	lender.pool.is_first_scan = true;
	scan(&lender);
	lender.pool.is_first_scan = false;
	serve(&lender);

	end_pool(&lender.pool);
	close_events(&lender.events);
	close(lender.pool.lender);
	give_account();
	return lender.status;
}
