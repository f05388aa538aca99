// SPDX-License-Identifier: GPL-3.0-or-later
#include <math.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"
#include "profile/signals.h"
#include "util/clock.h"

static void take_signals(struct signals *signals)
{
	struct command *command = &signals->command;
	struct signalfd_siginfo info;

	while (read(signals->fd, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE)
			continue;
		signals->is_over = true;
		signals->last = info.ssi_signo;
		signals->last_time = now();
		if (command->pid)
			pass_on_signal(command, &info);
	}
	if (command->pid && waitpid(command->pid, &signals->wait_status, WNOHANG) > 0) {
		command->pid = 0;
		signals->is_over = true;
	}
}

bool wait_for(struct signals *signals, int fd, double due)
{
	struct pollfd sources[] = { { fd, .events = POLLIN }, { signals->fd, .events = POLLIN } };

	poll(sources, ARRAY_SIZE(sources), isinf(due) ? -1 : max(0.0, (due - now()) * 1000 + 1));
	if (sources[1].revents)
		take_signals(signals);
	return sources[0].revents;
}
