// SPDX-License-Identifier: GPL-3.0-or-later
/* sframectl record: the command line, and the file that it names. */
#include <error.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/verdict.h"
#include "profile/formats.h"
#include "profile/jvm.h"
#include "profile/perf-data.h"
#include "util/printable.h"
#include "util/replace.h"

#define DEFAULT_FREQUENCY 999
#define HIGHEST_FREQUENCY 100000
#define LONGEST_SECONDS 1e6

static const struct format {
	const char *suffix;
	void (*write)(const struct profile *profile, FILE *file);	/* NULL for perf's own. */
} formats[] = {
	{ ".svg", write_flame_graph }, { ".folded", write_folded }, { ".pb.gz", write_pprof }, { ".data", NULL },
};

struct request {
	struct session session;
	const char *path;
	const struct format *format;
	struct perf_data copy;
};

static const struct format *find_format(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strlen(path) >= strlen(formats[i].suffix) &&
		    !strcmp(path + strlen(path) - strlen(formats[i].suffix), formats[i].suffix))
			return &formats[i];
	return NULL;
}

static void check_request(struct argp_state *state, struct request *request)
{
	struct session *session = &request->session;

	if (session->is_of_all && session->is_of_processes)
		argp_error(state, "--all and --pid exclude each other");
	if (!session->is_of_all && !session->is_of_processes && !session->signals.command.words)
		argp_error(state, "say what to record: --pid=PID, --all, or a command");
	if (session->recording->is_of_waits && session->frequency)
		argp_error(state, "--off-cpu records each wait, and takes no --frequency");
	session->frequency = session->frequency ?: DEFAULT_FREQUENCY;
	request->path = request->path ?: session->recording->is_of_waits ? "waits.svg" : "cpu.svg";
	request->format = find_format(request->path);
	if (!request->format)
		argp_error(state, "the output's name has to end in .svg, .folded, .pb.gz or .data");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct request *request = state->input;
	struct session *session = &request->session;
	char *end;

	switch (key) {
	case 'a':
		session->is_of_all = true;
		return 0;
	case 'd':
		session->seconds = strtod(value, &end);
		if (*end || !(session->seconds > 0 && session->seconds <= LONGEST_SECONDS))
			argp_error(state, "--duration takes seconds, above 0 and up to %.0f", LONGEST_SECONDS);
		return 0;
	case 'F':
		session->frequency = parse_number(state, "--frequency", value, 1, HIGHEST_FREQUENCY);
		return 0;
	case OPTION_OFF_CPU:
		session->recording->is_of_waits = true;
		return 0;
	case 'o':
		request->path = value;
		return 0;
	case 'p':
		add_subjects(state, value);
		session->is_of_processes = true;
		return 0;
	case ARGP_KEY_ARGS:
		session->signals.command.words = state->argv + state->next;
		return 0;
	case ARGP_KEY_SUCCESS:
		check_request(state, request);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static FILE *open_stream(const struct replacement *replacement)
{
	return allocated(fdopen(fcntl(replacement->fd, F_DUPFD_CLOEXEC, 0), "w"));
}

/* The command may have removed the directory.  perf's own file stays private, as it has addresses. */
static bool write_output(struct request *request, const struct profile *profile, struct problem *problem)
{
	char *path = allocated(strdup(request->path));
	const mode_t mask = umask(0);
	struct replacement output;
	bool ok;

	umask(mask);
	make_parents(path, ACCESSPERMS);
	ok = replacement_begin(&output, path, problem);
	if (ok) {
		FILE *file = open_stream(&output);

		if (request->format->write) {
			fchmod(output.fd, DEFFILEMODE & ~mask);
			request->format->write(profile, file);
		} else {
			ok = write_perf_data(&request->copy, file);
		}
		ok = !ok || fflush(file) || ferror(file) ? fail_errno(problem, "cannot write") :
		     replacement_install(&output, path, problem);
		fclose(file);
	}
	replacement_end(&output);
	free(path);
	return ok;
}

static bool complain(const char *path, const struct problem *problem)
{
	char *shown = printable(path ?: "");

	error(0, 0, "%s%s%s", shown, path ? ": " : "", problem->text);
	free(shown);
	return false;
}

/* What has been recorded is written even if perf has failed since. */
static bool record_and_write(struct request *request)
{
	struct session *session = &request->session;
	struct recording *recording = session->recording;
	struct problem problem = { 0 };
	struct profile profile;
	bool ok, is_written;

	ok = run_session(session, &problem) && (recording->nr_samples || fail_for_no_samples(session, &problem));
	if (!recording->nr_samples) {
		end_side_lender(&session->lender);
		return complain(NULL, &problem);
	}
	if (!ok)
		complain(NULL, &problem);

	if (!session->is_of_all)
		ask_jvms_for_maps(recording);
	make_profile(&profile, recording, &session->namers);
	is_written = write_output(request, &profile, &problem);
	end_side_lender(&session->lender);
	if (is_written)
		give_verdict(&profile, session, request->path);
	free_profile(&profile);
	return is_written ? ok : complain(request->path, &problem);
}

/* A file is made first, so that no recording is in vain.  It loses its name at once, so that the command does not meet it. */
static bool record(struct request *request)
{
	struct problem problem = { 0 };
	struct replacement trial;
	struct stat status;
	FILE *scratch;
	bool ok;

	if (!stat(request->path, &status) && !S_ISREG(status.st_mode))
		return fail(&problem, "not a regular file") || complain(request->path, &problem);
	scratch = replacement_begin(&trial, request->path, &problem) ? open_stream(&trial) : NULL;
	replacement_end(&trial);
	if (!scratch)
		return complain(request->path, &problem);

	begin_perf_data(&request->copy, scratch);
	request->session.recording->copy = request->format->write ? NULL : &request->copy;
	ok = record_and_write(request);
	clear_perf_data(&request->copy);
	fclose(scratch);
	return ok;
}

int command_record(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "all", 'a', NULL, 0, "Record all processes", 0 },
		{ "duration", 'd', "SECONDS", 0, "Record for this long (default: until Ctrl-C)", 0 },
		{ "frequency", 'F', "HZ", 0, "Take so many samples a second (default 999)", 0 },
		{ "off-cpu", OPTION_OFF_CPU, NULL, 0, "Record where threads wait, and for how long", 0 },
		{ "output", 'o', "FILE", 0, "Write FILE (default: cpu.svg, or waits.svg)", 0 },
		{ "pid", 'p', "PID[,PID...]", 0, "Record these processes and their descendants", 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options, .parser = parse_option, .args_doc = "[[--] COMMAND [ARG...]]",
		.doc = "Profile processes or COMMAND with perf, with complete stacks and the names of interpreted "
		       "functions.  The output's suffix chooses its form: .svg for a flame graph, .folded for a line "
		       "for each stack, .pb.gz for pprof, or .data for perf.\v"
		       "The exit status is that of COMMAND, or 2 if there is no profile.",
	};
	struct recording recording;
	struct request request = { .session = { &recording, .seconds = INFINITY } };
	int wait_status;
	bool ok;

	begin_recording(&recording);
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &request);
	ok = record(&request);
	end_namers(&request.session.namers);
	wait_status = await_command(&request.session);
	free_recording(&recording);
	free(request.session.user_store);
	return ok || wait_status ? end_as(wait_status) : EXIT_TROUBLE;
}
