// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: launch QEMU-COMMAND... -- COMMAND...
 *
 * Start QEMU, have the guest's init run COMMAND, and stand in for COMMAND:
 * same input, output and exit status.  QEMU gets the channel as descriptor 3
 * and a file for the kernel's console as descriptor 4.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "channel.h"

#define GUEST_FAILED	125
#define QEMU_CHANNEL_FD	3
#define QEMU_CONSOLE_FD	4
#define CONSOLE_SHOWN	16384

static int channel;
static struct termios saved_terminal;

static pid_t start_qemu(char **argv, int guest_end, int console)
{
	pid_t pid = fork();

	if (pid < 0)
		err(GUEST_FAILED, "fork");
	if (pid)
		return pid;

	/* Move both out of the way first: either may sit where the other goes. */
	guest_end = fcntl(guest_end, F_DUPFD_CLOEXEC, QEMU_CONSOLE_FD + 1);
	console = fcntl(console, F_DUPFD_CLOEXEC, QEMU_CONSOLE_FD + 1);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || !freopen("/dev/null", "r", stdin) ||
	    dup2(guest_end, QEMU_CHANNEL_FD) < 0 || dup2(console, QEMU_CONSOLE_FD) < 0)
		err(GUEST_FAILED, "preparing %s", argv[0]);
	execvp(argv[0], argv);
	err(GUEST_FAILED, "%s", argv[0]);
}

static void restore_terminal(void)
{
	tcsetattr(STDIN_FILENO, TCSADRAIN, &saved_terminal);
}

/* The guest's terminal takes over echoing, line editing and ^C. */
static bool take_terminal(struct winsize *size)
{
	struct termios raw;

	if (!isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO) ||
	    tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    ioctl(STDIN_FILENO, TIOCGWINSZ, size) || tcgetattr(STDIN_FILENO, &saved_terminal))
		return false;

	raw = saved_terminal;
	cfmakeraw(&raw);
	atexit(restore_terminal);
	return !tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

static void send_command(char **argv)
{
	char *directory = getcwd(NULL, 0);
	struct winsize size;

	if (!directory)
		err(GUEST_FAILED, "the current directory");

	for (; *argv; argv++) {
		size_t length = strlen(*argv) + 1;

		for (size_t sent = 0; sent < length; sent += MESSAGE_MAX)
			channel_send(channel, MESSAGE_ARGUMENT, *argv + sent,
				     MIN(length - sent, MESSAGE_MAX));
	}
	if (take_terminal(&size)) {
		char text[32];
		int length = snprintf(text, sizeof(text), "%d %d", size.ws_row, size.ws_col);

		channel_send(channel, MESSAGE_TERMINAL, text, length);
	}
	channel_send(channel, MESSAGE_RUN, directory, strlen(directory));
	free(directory);
}

static void *feed_guest(void *argv)
{
	sigset_t quiet;

	/* A dead guest, or a terminal that is not ours, just ends the input. */
	sigemptyset(&quiet);
	sigaddset(&quiet, SIGPIPE);
	sigaddset(&quiet, SIGTTIN);
	pthread_sigmask(SIG_BLOCK, &quiet, NULL);

	send_command(argv);
	channel_forward(channel, MESSAGE_STDIN, STDIN_FILENO);
	channel_send(channel, MESSAGE_STDIN, "", 0);
	return NULL;
}

/* Return the command's exit status, or -1 if the guest ends without one. */
static int relay(char **argv)
{
	static struct message message;
	pthread_t feeder;

	while (channel_receive(channel, &message)) {
		int fd = message.type == MESSAGE_STDOUT ? STDOUT_FILENO : STDERR_FILENO;

		if (message.type == MESSAGE_STATUS)
			return (unsigned char)message.data[0];
		if (message.type == MESSAGE_READY && pthread_create(&feeder, NULL, feed_guest, argv))
			errx(GUEST_FAILED, "cannot start a thread");
		if (!write_all(fd, message.data, message.size))
			err(GUEST_FAILED, "writing the guest's output");
	}
	return -1;
}

static void show_console(int console)
{
	static char text[CONSOLE_SHOWN];
	off_t end = lseek(console, 0, SEEK_END);
	ssize_t size = pread(console, text, sizeof(text), MAX(end - CONSOLE_SHOWN, 0));

	if (size > 0)
		write_all(STDERR_FILENO, text, size);
}

int main(int argc, char **argv)
{
	int console, ends[2], status, split = 1;
	pid_t qemu;

	while (split < argc && strcmp(argv[split], "--"))
		split++;
	if (split == 1 || split >= argc - 1)
		errx(GUEST_FAILED, "usage: launch QEMU-COMMAND... -- COMMAND...");
	argv[split] = NULL;

	/* Keep a closed standard input from being taken for one of ours. */
	if (fcntl(STDIN_FILENO, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
		err(GUEST_FAILED, "/dev/null");
	console = memfd_create("console", MFD_CLOEXEC);
	if (console < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(GUEST_FAILED, "making the channel");
	qemu = start_qemu(argv + 1, ends[1], console);
	close(ends[1]);
	channel = ends[0];

	status = relay(argv + split + 1);
	kill(qemu, SIGKILL);
	waitpid(qemu, NULL, 0);

	if (status < 0) {
		show_console(console);
		errx(GUEST_FAILED, "the guest failed; its console is above");
	}
	return status;
}
