// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lend/lender.h"
#include "lend/perf-map.h"
#include "profile/lending.h"
#include "util/allocate.h"

/* A key on the terminal is to end perf first. */
static void __attribute__((noreturn)) become_lender(const char *maps, int news, bool is_of_all)
{
	struct lending request = default_lending();

	setpgid(0, 0);
	signal(SIGTTOU, SIG_IGN);
	perf_map_directory = maps ?: perf_map_directory;
	request.wants_names = true;
	request.is_generous = !is_of_all;
	request.news = news;

	/* To make perf's tables during the recording would fill the profile with that. */
	request.named = is_of_all ? (char *const[]){ "perf", NULL } : NULL;
	_exit(lend_tables(&request));
}

/* Maps in /tmp would stay, and grow with each recording. */
void start_side_lender(struct side_lender *lender, bool is_of_all, bool keeps_maps)
{
	char directory[] = "/tmp/sframectl-XXXXXX";
	int ends[2];

	if (!keeps_maps && mkdtemp(directory))
		lender->maps = allocated(strdup(directory));
	if (pipe2(ends, O_CLOEXEC) ||
	    (lender->pid = fork_helper((const int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, ends[1] }, 4)) < 0) {
		error(0, errno, "cannot start a lender");
		lender->pid = 0;
		return;
	}
	if (!lender->pid)
		become_lender(lender->maps, ends[1], is_of_all);
	close(ends[1]);
	lender->news = ends[0];
}

void take_news(struct side_lender *lender)
{
	char byte;

	if (read(lender->news, &byte, 1) > 0) {
		lender->is_lending = true;
	} else {
		close(lender->news);
		lender->news = -1;
	}
}

void stop_side_lender(struct side_lender *lender)
{
	if (lender->news >= 0)
		kill(lender->pid, SIGTERM);
	while (lender->news >= 0)
		take_news(lender);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

void end_side_lender(struct side_lender *lender)
{
	stop_side_lender(lender);
	if (lender->pid)
		waitpid(lender->pid, NULL, 0);
	if (lender->maps)
		nftw(lender->maps, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
	free(lender->maps);
}
