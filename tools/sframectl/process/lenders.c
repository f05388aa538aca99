// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The kernel lends a table to all who map its file, so a process's lent tables do
 * not show that a lender looks after it.  Only the lender's command line does.
 */
#include <getopt.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/lenders.h"
#include "process/process.h"
#include "util/allocate.h"
#include "util/files.h"

#define LENDER_NAME "anon_inode:[sframe-lender]"

static bool is_or_descends_from(pid_t pid, pid_t thread)
{
	pid_t ancestor = process_of_thread(thread);

	for (int left = MAX_ANCESTORS; left && pid > 0; left--, pid = parent_of(pid))
		if (pid == ancestor)
			return true;
	return false;
}

static void read_arguments(pid_t pid, path_list *arguments)
{
	char *path = format_string("/proc/%d/cmdline", pid), *argument = NULL;
	FILE *file = fopen(path, "re");
	size_t capacity = 0;

	free(path);
	if (!file)
		return;
	while (getdelim(&argument, &capacity, '\0', file) > 0)
		*vector_add(arguments) = allocated(strdup(argument));
	free(argument);
	fclose(file);
}

/* Where we may not see the descriptors, root's command line is believed. */
static bool is_lending(pid_t pid, const char *program)
{
	char *directory = format_string("/proc/%d/fd", pid), *pattern = format_string("%s/*", directory);
	glob_t descriptors = { 0 };
	struct stat status;
	bool is = glob(pattern, GLOB_ERR | GLOB_NOSORT, NULL, &descriptors) == GLOB_ABORTED &&
		  !stat(directory, &status) && !status.st_uid && !strcmp(basename(program), "sframectl");

	for (size_t i = 0; i < descriptors.gl_pathc && !is; i++) {
		char target[sizeof(LENDER_NAME) + 1] = "";

		is = readlink(descriptors.gl_pathv[i], target, sizeof(target) - 1) > 0 && !strcmp(target, LENDER_NAME);
	}
	globfree(&descriptors);
	free(pattern);
	free(directory);
	return is;
}

/* ARGV is that of "sframectl lend".  Only its options that take a value have to be known. */
static bool covers(int argc, char **argv, pid_t subject)
{
	static const struct option options[] = {
		{ "jobs", required_argument, NULL, 'j' }, { "memory-limit", required_argument, NULL, 0 },
		{ "pid", required_argument, NULL, 'p' }, { "time-limit", required_argument, NULL, 0 },
		{ 0 },
	};
	bool covers_all = true;

	optind = 0;
	for (int key; (key = getopt_long(argc, argv, "+:j:p:", options, NULL)) != -1;) {
		if (key != 'p')
			continue;
		covers_all = false;
		for (const char *pid; (pid = strsep(&optarg, ","));)
			if (is_or_descends_from(subject, atoi(pid)))
				return true;
	}
	return covers_all || subject == ANY_PROCESS;
}

pid_t find_lender(pid_t subject)
{
	glob_t processes = { 0 };
	pid_t lender = 0;

	glob("/proc/[1-9]*", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc && !lender; i++) {
		pid_t pid = atoi(basename(processes.gl_pathv[i]));
		path_list arguments = { 0 };

		read_arguments(pid, &arguments);
		if (arguments.count > 1 && !strcmp(arguments.items[1], "lend") && is_lending(pid, arguments.items[0]) &&
		    covers(arguments.count - 1, arguments.items + 1, subject))
			lender = pid;
		free_paths(&arguments);
	}
	globfree(&processes);
	return lender;
}
