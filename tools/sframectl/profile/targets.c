// SPDX-License-Identifier: GPL-3.0-or-later
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lend/subjects.h"
#include "profile/targets.h"
#include "util/allocate.h"

void list_targets(thread_list *targets)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	targets->count = 0;
	while (processes && (entry = readdir(processes))) {
		const pid_t pid = atoi(entry->d_name);

		if (pid && descends_from_subject(pid) && !is_or_descends_from(pid, getpid()))
			*vector_add(targets) = pid;
	}
	if (processes)
		closedir(processes);
}

bool drop_ended_targets(thread_list *targets)
{
	const size_t before = targets->count;

	targets->count = 0;
	for (size_t i = 0; i < before; i++)
		if (!kill(targets->items[i], 0) || errno != ESRCH)
			targets->items[targets->count++] = targets->items[i];
	return targets->count < before;
}

char *join_targets(const thread_list *targets)
{
	char *text = allocated(calloc(targets->count + 1, sizeof(",2147483647"))), *end = text;

	vector_for_each(pid, targets)
		end += sprintf(end, "%s%d", end == text ? "" : ",", *pid);
	return text;
}
