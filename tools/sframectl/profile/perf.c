// SPDX-License-Identifier: GPL-3.0-or-later
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profile/perf.h"

#define PIPE_SIZE (1 << 20)

/* How perf's long warning about hidden kernel addresses ends. */
#define END_OF_WARNING "or kallsyms file.\n\n"

static void __attribute__((noreturn)) become_perf(const char *const *arguments, int input, int output, int messages)
{
	sigset_t none;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(messages, STDERR_FILENO);

	/* A user's settings could change the form of the records. */
	execvpe(arguments[0], (char *const *)arguments, (char *[]){ "PERF_CONFIG=/dev/null", NULL });
	dprintf(STDERR_FILENO, errno == ENOENT ? "it is not installed; on Debian, run 'apt install linux-perf'" : "%m");
	_exit(1);
}

bool start_perf(struct perf *perf, const char *const *arguments, bool maps_kernel, struct problem *problem)
{
	int input[2], output[2];

	perf->messages = memfd_create("perf", MFD_CLOEXEC);
	if (perf->messages < 0 || pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC) || (perf->pid = fork()) < 0)
		return fail_errno(problem, "cannot run perf");
	if (!perf->pid) {
		if (!maps_kernel)
			prctl(PR_CAPBSET_DROP, CAP_SYSLOG);
		become_perf(arguments, input[0], output[1], perf->messages);
	}
	close(input[0]);
	close(output[1]);
	perf->input = input[1];
	perf->output = output[0];
	fcntl(perf->input, F_SETFL, O_NONBLOCK);
	fcntl(perf->output, F_SETPIPE_SZ, PIPE_SIZE);
	return true;
}

/* perf reads its commands only when it has nothing else to do, so the pipe can be full. */
void ping_perf(const struct perf *perf)
{
	(void)!write(perf->input, "ping\n", strlen("ping\n"));
}

/* For that reason, not with a command. */
void stop_perf(const struct perf *perf)
{
	kill(perf->pid, SIGINT);
}

bool end_perf(struct perf *perf, struct problem *problem)
{
	char text[2 * sizeof(problem->text)] = "";
	const char *cause;
	ssize_t size;
	int status = 0;

	close(perf->input);
	close(perf->output);
	waitpid(perf->pid, &status, 0);
	size = pread(perf->messages, text, sizeof(text) - 1, 0);
	close(perf->messages);
	while (size > 0 && isspace((unsigned char)text[size - 1]))
		text[--size] = '\0';
	cause = strstr(text, END_OF_WARNING);
	cause = cause ? cause + strlen(END_OF_WARNING) : text;
	return !status || status == W_EXITCODE(0, SIGINT) ||
	       fail(problem, "perf has failed: %s", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : cause);
}
