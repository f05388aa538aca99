// SPDX-License-Identifier: GPL-3.0-or-later
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lend/account.h"
#include "lend/scan.h"
#include "lend/subjects.h"
#include "process/module.h"

static bool may_be_program(const struct mapping *mapping)
{
	return mapping->is_executable && (is_of_file(mapping) || is_of_memfd(mapping));
}

struct scan {
	struct tasks *tasks;
	const struct mapping *wanted;	/* Unless it is NULL, only mappings of its file count. */
};

static void scan_mapping(pid_t thread, const struct mapping *mapping, void *context)
{
	const struct scan *scan = context;

	if (may_be_program(mapping) && (!scan->wanted || scan->wanted->inode == mapping->inode))
		offer_file(scan->tasks, thread, mapping);
}

static void scan_process(struct tasks *tasks, pid_t pid, const struct mapping *wanted)
{
	if (!visit_mappings(pid, scan_mapping, &(struct scan){ tasks, wanted }) && errno == EACCES)
		account_for_failure("processes of other users", "reading their mappings takes CAP_SYS_PTRACE");
}

void offer_mapping(struct tasks *tasks, pid_t pid, pid_t thread, const struct mapping *mapping)
{
	if (!may_be_program(mapping) || offer_file(tasks, thread, mapping) != LOAN_MISSED)
		return;

	/* The thread may have ended, or a loader mapped other segments over parts of the first mapping. */
	scan_process(tasks, pid, mapping);

	/* A child may have the mapping still, as after a daemon has forked. */
	tasks->wants_scan |= !was_hit(mapping);
}

/* The patched kernel has a table for it.  The module has a file that stands for every process's. */
static void offer_vdso(pid_t thread, const struct mapping *mapping, void *tasks)
{
	if (!strcmp(mapping->path, "[vdso]"))
		offer_file(tasks, thread, mapping);
}

/* Each mapping is offered: nothing in /proc tells a file on overlayfs from the copy that has replaced it. */
void scan_processes(struct tasks *tasks)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	if (needs_module())
		visit_mappings(getpid(), offer_vdso, tasks);
	while (processes && (entry = readdir(processes))) {
		pid_t pid = atoi(entry->d_name);

		if (pid && descends_from_subject(pid))
			scan_process(tasks, pid, NULL);
	}
	if (processes)
		closedir(processes);
}
