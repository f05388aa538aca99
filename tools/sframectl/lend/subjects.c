// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>

#include "lend/subjects.h"
#include "util/allocate.h"

/* The kernel's PID_MAX_LIMIT. */
#define NR_PIDS (4 << 20)

/* Against a loop, which reused ids could make. */
#define MAX_ANCESTORS 1024

static bool are_named;
static unsigned char subjects[NR_PIDS / 8];

static void set_subject(pid_t pid, bool is)
{
	if (is)
		subjects[pid / 8] |= 1 << pid % 8;
	else
		subjects[pid / 8] &= ~(1 << pid % 8);
}

/* Return the number that FORMAT finds in the process's status, or 0. */
static pid_t read_status(pid_t pid, const char *format)
{
	char *path = format_string("/proc/%d/status", pid), line[256];
	FILE *file = fopen(path, "re");
	pid_t found = 0;

	while (file && fgets(line, sizeof(line), file) && sscanf(line, format, &found) != 1)
		;
	if (file)
		fclose(file);
	free(path);
	return found;
}

bool add_subject(pid_t pid, struct problem *problem)
{
	pid_t group = read_status(pid, "Tgid: %d");

	if (!group)
		return fail(problem, "process %d: no such process", pid);
	are_named = true;
	set_subject(group, true);
	return true;
}

/* A process that our pid namespace cannot see has the id 0. */
bool is_subject(pid_t pid)
{
	return pid > 0 && (!are_named || subjects[pid / 8] & 1 << pid % 8);
}

bool descends_from_subject(pid_t pid)
{
	pid_t ancestor = pid;

	for (int left = MAX_ANCESTORS; left && ancestor && !is_subject(ancestor); left--)
		ancestor = read_status(ancestor, "PPid: %d");
	note_birth(pid, ancestor);
	return is_subject(pid);
}

void note_birth(pid_t pid, pid_t parent)
{
	if (are_named && pid > 0)
		set_subject(pid, is_subject(parent));
}
