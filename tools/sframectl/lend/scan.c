// SPDX-License-Identifier: GPL-3.0-or-later
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lend/account.h"
#include "lend/scan.h"
#include "lend/subjects.h"
#include "util/allocate.h"

static bool may_be_program(const struct mapping *mapping)
{
	return mapping->is_executable && (is_of_file(mapping) || is_of_memfd(mapping));
}

/* Return whether the thread has any mappings that we could see. */
static bool scan_thread(struct pool *pool, pid_t thread, const struct mapping *wanted)
{
	char *path = format_string("/proc/%d/maps", thread), *line = NULL;
	FILE *maps = fopen(path, "re");
	bool has_mappings = false;
	struct mapping mapping;
	size_t capacity = 0;

	if (!maps && errno == EACCES)
		account_for_failure("processes of other users", "reading their mappings takes CAP_SYS_PTRACE");
	while (maps && getline(&line, &capacity, maps) > 0) {
		has_mappings = true;
		line[strcspn(line, "\n")] = '\0';
		if (parse_mapping(line, &mapping) && may_be_program(&mapping) &&
		    (!wanted || wanted->inode == mapping.inode))
			offer_to_pool(pool, thread, &mapping);
	}
	if (maps)
		fclose(maps);
	free(line);
	free(path);
	return has_mappings;
}

/* Unless WANTED is NULL, only mappings of its file count.  A main thread that has left by pthread_exit() has none. */
static void scan_process(struct pool *pool, pid_t pid, const struct mapping *wanted)
{
	char *path = format_string("/proc/%d/task", pid);
	DIR *threads = scan_thread(pool, pid, wanted) ? NULL : opendir(path);
	const struct dirent *entry;

	while (threads && (entry = readdir(threads))) {
		pid_t thread = atoi(entry->d_name);

		if (thread && thread != pid && scan_thread(pool, thread, wanted))
			break;
	}
	if (threads)
		closedir(threads);
	free(path);
}

void offer_mapping(struct pool *pool, pid_t pid, pid_t thread, const struct mapping *mapping)
{
	if (!may_be_program(mapping) || offer_to_pool(pool, thread, mapping) != LOAN_MISSED)
		return;

	/* The thread may have ended, or a loader mapped other segments over parts of the first mapping. */
	scan_process(pool, pid, mapping);

	/* A child may have the mapping still, as after a daemon has forked. */
	pool->wants_scan |= !was_hit(mapping);
}

/* Each mapping is offered: nothing in /proc tells a file on overlayfs from the copy that has replaced it. */
void scan_processes(struct pool *pool)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	while (processes && (entry = readdir(processes))) {
		pid_t pid = atoi(entry->d_name);

		if (pid && descends_from_subject(pid))
			scan_process(pool, pid, NULL);
	}
	if (processes)
		closedir(processes);
}
