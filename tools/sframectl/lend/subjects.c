// SPDX-License-Identifier: GPL-3.0-or-later
#include "lend/subjects.h"
#include "process/process.h"

/* The kernel's PID_MAX_LIMIT. */
#define NR_PIDS (4 << 20)

static bool are_named;
static unsigned char subjects[NR_PIDS / 8];

static void set_subject(pid_t pid, bool is)
{
	if (is)
		subjects[pid / 8] |= 1 << pid % 8;
	else
		subjects[pid / 8] &= ~(1 << pid % 8);
}

bool add_subject(pid_t pid, struct problem *problem)
{
	pid_t group = process_of_thread(pid);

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
		ancestor = parent_of(ancestor);
	note_birth(pid, ancestor);
	return is_subject(pid);
}

void note_birth(pid_t pid, pid_t parent)
{
	if (are_named && pid > 0)
		set_subject(pid, is_subject(parent));
}
