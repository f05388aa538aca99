// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <error.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/command.h"
#include "lend/named.h"
#include "lend/pool.h"
#include "util/printable.h"
#include "util/replace.h"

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

static void __attribute__((noreturn)) become_command(const struct command *command)
{
	int cause;

	setrlimit(RLIMIT_NOFILE, &command->descriptors);
	signal(SIGXFSZ, SIG_DFL);
	sigaction(SIGCHLD, &command->child_action, NULL);
	sigprocmask(SIG_SETMASK, &command->mask, NULL);
	execvp(command->words[0], command->words);
	cause = errno;
	error(0, cause, "cannot run %s", printable(command->words[0]));
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

bool start_command(struct command *command)
{
	command->pid = fork();
	if (command->pid < 0)
		error(0, errno, "cannot start the command");
	if (!command->pid)
		become_command(command);
	return command->pid > 0;
}

int hold_command(struct command *command, struct problem *problem)
{
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (command->pid = fork()) < 0) {
		command->pid = 0;
		fail_errno(problem, "cannot start the command");
		return -1;
	}
	if (!command->pid) {
		close(ends[0]);
		map_named_files_here(command->words);
		shutdown(ends[1], SHUT_WR);
		if (read(ends[1], &byte, 1) > 0)
			become_command(command);
		_exit(EXIT_SUCCESS);
	}
	close(ends[1]);
	(void)!read(ends[0], &byte, 1);
	return ends[0];
}

void release_command(int hold, bool is_to_run)
{
	if (is_to_run)
		write_all(hold, "", 1);
	close(hold);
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
