// SPDX-License-Identifier: GPL-3.0-or-later
#include <error.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <math.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/subjects.h"
#include "process/machine.h"
#include "profile/session.h"
#include "profile/targets.h"
#include "profile/user-store.h"
#include "util/allocate.h"
#include "util/clock.h"
#include "util/progress.h"
#include "util/replace.h"

/* perf then hands over what it has, so that a process's files are opened while it lives. */
#define PING_SECONDS 0.1

/* After so many, perf gets no more processes than it had before. */
#define MOST_FRESH_LISTS 3

static void handle_signals(struct session *session)
{
	struct command *command = &session->command;
	struct signalfd_siginfo info;

	while (read(session->signals, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE)
			continue;
		session->is_over = true;
		if (command->pid)
			pass_on_signal(command, &info);
	}
	if (command->pid && waitpid(command->pid, &session->wait_status, WNOHANG) > 0) {
		command->pid = 0;
		session->is_over = true;
	}
}

/* Return whether FD can be read. */
static bool wait_for(struct session *session, int fd, double due)
{
	struct pollfd sources[] = { { fd, .events = POLLIN }, { session->signals, .events = POLLIN } };

	poll(sources, ARRAY_SIZE(sources), isinf(due) ? -1 : max(0.0, (due - now()) * 1000 + 1));
	if (sources[1].revents)
		handle_signals(session);
	return sources[0].revents;
}

/* Without --no-bpf-event, perf takes a second to end. */
static bool start_recorder(struct session *session, const thread_list *targets, struct problem *problem)
{
	char *rate = format_string("--freq=%u", session->frequency), *pids = join_targets(targets);
	const bool is_of_waits = session->recording->is_of_waits;
	const char *arguments[] = {
		"perf", "record", "--output=-", "--control=fd:0", "--call-graph=fp", "--clockid=CLOCK_MONOTONIC",
		"--buildid-mmap", "--no-bpf-event",
		is_of_waits ? "--event=context-switches" : session->sees_kernel ? "--event=cpu-clock" : "--event=cpu-clock:u",
		is_of_waits ? "--count=1" : rate,
		is_of_waits ? "--switch-events" : "--no-switch-events",
		session->sees_kernel ? "--no-user-callchains" : "--user-callchains",
		session->is_of_all ? "--all-cpus" : "--pid", session->is_of_all ? NULL : pids, NULL
	};
	const bool ok = start_perf(&session->perf, arguments, problem);

	free(rate);
	free(pids);
	return ok;
}

static enum stream_state read_until_recording(struct session *session, struct problem *problem)
{
	struct stream *stream = &session->recording->stream;
	enum stream_state state = STREAM_GOES_ON;

	while (state == STREAM_GOES_ON && !stream->is_recording)
		state = read_stream(stream, session->perf.output, problem);
	return state;
}

/* If the stream is bad, that is the problem, and perf's end only follows from it. */
static bool end_recorder(struct session *session, enum stream_state state, struct problem *problem)
{
	struct problem ignored = { 0 };

	return end_perf(&session->perf, state == STREAM_IS_BAD ? &ignored : problem) && state != STREAM_IS_BAD;
}

/* perf gives up if a process ends before it has looked at it. */
static bool attach(struct session *session, struct problem *problem)
{
	thread_list targets = { 0 };
	bool tries_again = true, ok = false;

	if (!session->is_of_all && !session->is_of_processes)
		*vector_add(&targets) = session->command.pid;
	for (int nr_tries = 0; tries_again; nr_tries++) {
		enum stream_state state;

		if (session->is_of_processes && nr_tries < MOST_FRESH_LISTS)
			list_targets(&targets);
		if (!session->is_of_all && !targets.count) {
			fail(problem, "the process has ended before it could be recorded");
			break;
		}
		if (!start_recorder(session, &targets, problem))
			break;
		state = read_until_recording(session, problem);
		ok = state == STREAM_GOES_ON;
		if (!ok && end_recorder(session, state, problem))
			fail(problem, "perf has ended without recording");
		tries_again = !ok && !session->recording->stream.has_header && drop_ended_targets(&targets);
	}
	free(targets.items);
	return ok;
}

static void tell_perf(const struct session *session, const char *command)
{
	write_all(session->perf.input, command, strlen(command));
}

static void show_count(const struct session *session, double seconds)
{
	fprintf(stderr, "sframectl: %.0f s, %" PRIu64 " samples%s%c", seconds, session->recording->nr_samples,
		isinf(session->seconds) ? "; Ctrl-C ends the recording" : "", isatty(STDERR_FILENO) ? '\r' : '\n');
}

/*
 * A command's own output is not to be written over, and a profile of all processes not to be
 * filled with our namers.  perf also ends when its processes have.
 */
static bool record(struct session *session, struct problem *problem)
{
	struct recording *recording = session->recording;
	const double began = now(), deadline = began + session->seconds;
	const bool shows_progress = !session->command.words;
	double ping_due = began, progress_due = shows_progress ? began + progress_interval() : INFINITY, ended;
	enum stream_state state = STREAM_GOES_ON;

	recording->start_time = seconds_on(CLOCK_REALTIME) * 1e9;
	while (state == STREAM_GOES_ON && !session->is_over && now() < deadline) {
		if (wait_for(session, session->perf.output, min(ping_due, deadline)))
			state = read_stream(&recording->stream, session->perf.output, problem);
		if (now() >= ping_due) {
			tell_perf(session, "ping\n");
			if (!session->is_of_all)
				start_early_namers(&session->namers, &recording->objects, session->sees_kernel);
			ping_due = now() + PING_SECONDS;
		}
		if (now() >= progress_due) {
			show_count(session, now() - began);
			progress_due += progress_interval();
		}
	}
	ended = now();
	tell_perf(session, "stop\n");
	while (state == STREAM_GOES_ON)
		state = read_stream(&recording->stream, session->perf.output, problem);
	if (shows_progress)
		clear_progress();

	recording->duration = (ended - began) * 1e9;
	end_recording(recording, ended * 1e9);
	return end_recorder(session, state, problem);
}

static bool check_rights(struct session *session, struct problem *problem)
{
	const long level = kernel_setting("perf_event_paranoid", 2);
	const bool is_privileged = has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN);
	const long needed = session->is_of_all ? 0 : session->recording->is_of_waits ? 1 : 2;

	session->sees_kernel = is_privileged || level < 2;
	return is_privileged || level <= needed ||
	       fail(problem, "this takes root, or else 'sysctl kernel.perf_event_paranoid=%ld', which is %ld now", needed, level);
}

bool run_session(struct session *session, struct problem *problem)
{
	struct command *command = &session->command;
	const bool is_of_command = !session->is_of_all && !session->is_of_processes;
	const bool may_lend = !geteuid() || has_capability(CAP_PERFMON);
	int release = -1;
	bool ok;

	session->lender.news = -1;
	session->user_store = is_of_command && !may_lend ? offer_user_store() : NULL;
	session->signals = catch_signals(command, problem);
	if (session->signals < 0 || !check_rights(session, problem) ||
	    (command->words && (release = hold_command(command, problem)) < 0) ||
	    (is_of_command && !add_subject(command->pid, problem)))
		return false;
	session->recording->held = is_of_command ? command->pid : 0;

	/* perf takes a descriptor for each thread on each processor, and we take one for each file. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ command->descriptors.rlim_max, command->descriptors.rlim_max });

	if (may_lend)
		start_side_lender(&session->lender, session->is_of_all, session->recording->copy);
	session->namers = (struct namers){ .lender_maps = session->lender.maps, .signals = session->signals };
	if (session->user_store)
		store_tables_of_process(session->user_store, command->pid);
	while (session->lender.news >= 0 && !session->lender.is_lending && !session->is_over)
		if (wait_for(session, session->lender.news, INFINITY))
			take_news(&session->lender);

	ok = session->is_over ? fail(problem, "interrupted before the recording began") : attach(session, problem);
	if (command->words)
		release_command(release, ok);
	ok = ok && record(session, problem);
	stop_side_lender(&session->lender);
	return ok;
}

int await_command(struct session *session)
{
	if (session->command.pid && session->recording->duration >= session->seconds * 1e9)
		error(0, 0, "the recording is over, and the command goes on");
	/* The namers may have taken its SIGCHLD. */
	while (session->command.pid) {
		handle_signals(session);
		wait_for(session, -1, session->command.pid ? INFINITY : 0);
	}
	return session->wait_status;
}
