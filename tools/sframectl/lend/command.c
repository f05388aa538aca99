// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <error.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/command.h"
#include "lend/pool.h"
#include "util/printable.h"

/* As a shell has them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND, EXIT_SIGNALLED };

int catch_signals(struct command *command, struct problem *problem)
{
	static const int caught[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, JOB_SIGNAL };
	sigset_t mask;
	int signals;

	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		struct sigaction action;

		/* What nohup has had ignored stays so. */
		if (caught[i] != SIGHUP || sigaction(SIGHUP, NULL, &action) || action.sa_handler != SIG_IGN)
			sigaddset(&mask, caught[i]);
	}
	getrlimit(RLIMIT_NOFILE, &command->descriptors);
	sigprocmask(SIG_BLOCK, &mask, &command->mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &command->child_action);
	signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals < 0)
		fail_errno(problem, "cannot catch signals");
	return signals;
}

bool start_command(struct command *command)
{
	int cause;

	command->pid = fork();
	if (command->pid < 0)
		error(0, errno, "cannot start the command");
	if (command->pid)
		return command->pid > 0;

	setrlimit(RLIMIT_NOFILE, &command->descriptors);
	signal(SIGXFSZ, SIG_DFL);
	sigaction(SIGCHLD, &command->child_action, NULL);
	sigprocmask(SIG_SETMASK, &command->mask, NULL);
	execvp(command->words[0], command->words);
	cause = errno;
	error(0, cause, "cannot run %s", printable(command->words[0]));
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* What a key on the terminal has sent, the command has had already. */
void pass_on_signal(const struct command *command, const struct signalfd_siginfo *info)
{
	bool is_from_key = info->ssi_code == SI_KERNEL && info->ssi_signo != SIGHUP;

	if (!is_from_key || getpgid(command->pid) != getpgrp())
		kill(command->pid, info->ssi_signo);
}

/* A core of this process would take the place of the command's.  Process 1 cannot kill itself. */
int end_as(int wait_status)
{
	int number = WTERMSIG(wait_status);
	sigset_t mask;

	if (WIFEXITED(wait_status))
		return WEXITSTATUS(wait_status);
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&mask);
	sigaddset(&mask, number);
	sigprocmask(SIG_UNBLOCK, &mask, NULL);
	raise(number);
	return EXIT_SIGNALLED + number;
}
