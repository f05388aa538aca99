// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A file that takes over its parser must find nothing of the lender's in memory, such as the
 * names of other users' files.  To start a program for each would take longer than to parse
 * most, so one is started for all.  It learns nothing of any file.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lend/launcher.h"
#include "util/allocate.h"

enum { IMAGE, MESSAGES, LIFELINE, NR_DESCRIPTORS };

struct envelope {
	struct parser_request request;
	struct iovec part;
	struct msghdr header;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(NR_DESCRIPTORS * sizeof(int))];
};

static struct cmsghdr *prepare_envelope(struct envelope *envelope)
{
	envelope->part = (struct iovec){ &envelope->request, sizeof(envelope->request) };
	envelope->header = (struct msghdr){
		.msg_iov = &envelope->part, .msg_iovlen = 1,
		.msg_control = envelope->control, .msg_controllen = sizeof(envelope->control),
	};
	return (struct cmsghdr *)envelope->control;
}

/* Of the environment, it gets only what it may need to start at all. */
static int spawn_self(pid_t *pid, int input)
{
	const char *libraries = getenv("LD_LIBRARY_PATH");
	char *environment[] = { libraries ? format_string("LD_LIBRARY_PATH=%s", libraries) : NULL, NULL };
	posix_spawn_file_actions_t actions;
	int error;

	posix_spawn_file_actions_init(&actions);
	error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ?:
		posix_spawn_file_actions_addclosefrom_np(&actions, STDIN_FILENO + 1) ?:
		posix_spawn(pid, "/proc/self/exe", &actions, NULL, (char *[]){ LAUNCHER_NAME, NULL }, environment);
	posix_spawn_file_actions_destroy(&actions);
	free(environment[0]);
	return error;
}

bool start_launcher(struct launcher *launcher, struct problem *problem)
{
	int ends[2], error = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? errno : 0;

	*launcher = (struct launcher){ .socket = -1 };
	if (!error) {
		error = spawn_self(&launcher->pid, ends[1]);
		close(ends[1]);
		launcher->socket = ends[0];
	}
	return !error || fail(problem, "cannot start its parsers: %s", strerror(error));
}

/* If there is no parser for a request, its job finds the messages at their end. */
int run_launcher(void)
{
	struct envelope envelope;
	int fds[NR_DESCRIPTORS];

	signal(SIGCHLD, SIG_IGN);
	prepare_sandbox();
	for (;;) {
		const struct cmsghdr *control = prepare_envelope(&envelope);

		if (recvmsg(STDIN_FILENO, &envelope.header, 0) != sizeof(envelope.request))
			return EXIT_FINE;
		if (!envelope.header.msg_controllen || control->cmsg_len != CMSG_LEN(sizeof(fds)))
			return EXIT_TROUBLE;
		memcpy(fds, CMSG_DATA(control), sizeof(fds));
		if (!fork())
			run_parser(&envelope.request, fds[IMAGE], fds[MESSAGES], fds[LIFELINE]);
		for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
			close(fds[i]);
	}
}

/* The caller is a job, whose end closes what a failure leaves open. */
bool start_parser(struct parser *parser, int launcher, int file, const struct parser_request *request,
		  struct problem *problem)
{
	struct envelope envelope = { .request = *request };
	struct cmsghdr *control = prepare_envelope(&envelope);
	int messages[2], lifeline[2], fds[NR_DESCRIPTORS];

	if (pipe(messages) || pipe(lifeline))
		return fail_errno(problem, "cannot run its parser");
	*parser = (struct parser){ messages[0], lifeline[1] };
	fds[IMAGE] = file;
	fds[MESSAGES] = messages[1];
	fds[LIFELINE] = lifeline[0];

	*control = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(sizeof(fds)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS,
	};
	memcpy(CMSG_DATA(control), fds, sizeof(fds));
	if (sendmsg(launcher, &envelope.header, 0) < 0)
		return fail_errno(problem, "cannot run its parser");
	close(messages[1]);
	close(lifeline[0]);
	return true;
}

void end_parser(const struct parser *parser)
{
	close(parser->lifeline);
	close(parser->messages);
}
