// SPDX-License-Identifier: GPL-3.0-or-later
#include <error.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/subjects.h"
#include "process/machine.h"
#include "profile/perf-data.h"
#include "profile/session.h"
#include "profile/targets.h"
#include "profile/user-store.h"
#include "util/allocate.h"
#include "util/clock.h"
#include "util/progress.h"

/* perf then hands over what it has, so that a process's files are opened while it lives. */
#define PING_SECONDS 0.1

/* After so many, perf gets no more processes than it had before. */
#define MOST_FRESH_LISTS 3

/* Without --no-bpf-event, perf takes a second to end.  By default, it gives up on a large process's mappings. */
static bool start_recorder(struct session *session, const thread_list *targets, bool reads_proc, struct problem *problem)
{
	char *rate = format_string("--freq=%u", session->frequency), *pids = join_targets(targets);
	const bool is_of_waits = session->recording->is_of_waits;
	const char *arguments[] = {
		"perf", "record", "--output=-", "--control=fd:0", "--call-graph=fp", "--clockid=CLOCK_MONOTONIC",
		"--buildid-mmap", "--no-bpf-event", "--proc-map-timeout=60000", reads_proc ? "--synth=mmap" : "--synth=no",
		is_of_waits ? "--event=context-switches" : session->sees_kernel ? "--event=cpu-clock" : "--event=cpu-clock:u",
		is_of_waits ? "--count=1" : rate,
		is_of_waits ? "--switch-events" : "--no-switch-events",
		session->sees_kernel ? "--no-user-callchains" : "--user-callchains",
		session->is_of_all ? "--all-cpus" : "--pid", session->is_of_all ? NULL : pids, NULL
	};
	const bool ok = start_perf(&session->perf, arguments, session->recording->copy, problem);

	free(rate);
	free(pids);
	return ok;
}

/* If the stream is bad, that is the problem, and perf's end only follows from it. */
static bool end_recorder(struct session *session, enum stream_state state, struct problem *problem)
{
	struct problem ignored = { 0 };

	if (state == STREAM_HAS_ENDED)
		return end_perf(&session->perf, problem);
	kill(session->perf.pid, SIGKILL);
	end_perf(&session->perf, &ignored);
	return state != STREAM_IS_BAD;
}

static bool await_recorder(struct session *session, struct problem *problem)
{
	struct stream *stream = &session->recording->stream;
	enum stream_state state = STREAM_GOES_ON;

	while (state == STREAM_GOES_ON && !stream->is_recording && !session->signals.is_over)
		if (wait_for(&session->signals, session->perf.output, INFINITY))
			state = read_stream(stream, session->perf.output, problem);
	if (state == STREAM_GOES_ON && stream->is_recording)
		return true;
	return end_recorder(session, state, problem) && fail(problem, "perf has ended without recording");
}

/*
 * perf gives up if a process ends before it has listed its threads.  It writes its header after
 * that, and then gives up if one of the threads ends before it has read the name.
 */
static bool attach(struct session *session, struct problem *problem)
{
	thread_list targets = { 0 };
	bool tries_again = true, reads_proc = true, ok = false;

	if (!session->is_of_all && !session->is_of_processes)
		*vector_add(&targets) = session->signals.command.pid;
	for (int nr_tries = 0; tries_again && !ok && !session->signals.is_over; nr_tries++) {
		if (session->is_of_processes && nr_tries < MOST_FRESH_LISTS)
			list_targets(&targets);
		if (!session->is_of_all && !targets.count) {
			fail(problem, "the process has ended before it could be recorded");
			break;
		}
		restart_recording(session->recording);
		if (!start_recorder(session, &targets, reads_proc, problem))
			break;
		ok = await_recorder(session, problem);
		tries_again = drop_ended_targets(&targets) || (reads_proc && session->recording->stream.has_header);
		reads_proc &= !session->recording->stream.has_header;
	}
	free(targets.items);
	return ok || (session->signals.is_over && fail(problem, "interrupted before the recording began"));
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
	const bool shows_progress = !session->signals.command.words;
	double ping_due = began, progress_due = shows_progress ? began + progress_interval() : INFINITY, ended;
	enum stream_state state = STREAM_GOES_ON;

	recording->start_time = seconds_on(CLOCK_REALTIME) * 1e9;
	while (state == STREAM_GOES_ON && !session->signals.is_over && now() < deadline &&
	       !(recording->copy && recording->copy->error)) {
		if (wait_for(&session->signals, session->perf.output, min(ping_due, deadline)))
			state = read_stream(&recording->stream, session->perf.output, problem);
		if (now() >= ping_due) {
			ping_perf(&session->perf);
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
	stop_perf(&session->perf);
	while (state == STREAM_GOES_ON && !is_interrupted(&session->signals, ended))
		if (wait_for(&session->signals, session->perf.output, INFINITY))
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
	struct signals *signals = &session->signals;
	struct command *command = &signals->command;
	const bool is_of_command = !session->is_of_all && !session->is_of_processes;
	const bool may_lend = !geteuid() || has_capability(CAP_PERFMON);
	int release = -1;
	bool ok;

	session->lender.news = -1;
	session->user_store = is_of_command && !may_lend ? offer_user_store() : NULL;
	signals->fd = catch_signals(command, problem);
	if (signals->fd < 0 || !check_rights(session, problem) ||
	    (command->words && (release = hold_command(command, problem)) < 0) ||
	    (is_of_command && !add_subject(command->pid, problem)))
		return false;
	session->recording->held = is_of_command ? command->pid : 0;

	/* perf takes a descriptor for each thread on each processor, and we take one for each file. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ command->descriptors.rlim_max, command->descriptors.rlim_max });

	if (may_lend)
		start_side_lender(&session->lender, session->is_of_all, session->recording->copy);
	session->namers = (struct namers){ .lender_maps = session->lender.maps, .signals = signals };
	if (session->user_store)
		store_tables_of_process(session->user_store, command->pid);
	while (session->lender.news >= 0 && !session->lender.is_lending && !signals->is_over)
		if (wait_for(signals, session->lender.news, INFINITY))
			take_news(&session->lender);

	ok = attach(session, problem);
	if (command->words)
		release_command(release, ok);
	ok = ok && record(session, problem);
	stop_side_lender(&session->lender);
	return ok;
}

int await_command(struct session *session)
{
	struct signals *signals = &session->signals;

	if (signals->command.pid && session->recording->duration >= session->seconds * 1e9)
		error(0, 0, "the recording is over, and the command goes on");
	while (signals->command.pid)
		wait_for(signals, -1, INFINITY);
	return signals->command.words || isinf(session->seconds) ? signals->wait_status : W_EXITCODE(0, signals->last);
}
