// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The kernel lends a table to all who map its file, so a process's lent tables do
 * not show that a lender looks after it.  Only the lender's command line does.
 */
#include <ctype.h>
#include <getopt.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/lenders.h"
#include "util/allocate.h"
#include "util/files.h"

#define LENDER_NAME "anon_inode:[sframe-lender]"

/* Against a loop, which reused ids could make. */
#define MAX_ANCESTORS 1024

static FILE *open_of(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

/* Return the number that FORMAT finds in the process's status, or 0. */
static pid_t relative_of(pid_t pid, const char *format)
{
	FILE *status = open_of(pid, "status");
	pid_t relative = 0;
	char line[256];

	if (!status)
		return 0;
	while (!relative && fgets(line, sizeof(line), status))
		sscanf(line, format, &relative);
	fclose(status);
	return relative;
}

static bool is_or_descends_from(pid_t pid, pid_t thread)
{
	pid_t ancestor = relative_of(thread, "Tgid: %d");

	for (int left = MAX_ANCESTORS; left && pid > 0; left--, pid = relative_of(pid, "PPid: %d"))
		if (pid == ancestor)
			return true;
	return false;
}

static void read_arguments(pid_t pid, path_list *arguments)
{
	FILE *file = open_of(pid, "cmdline");
	char *argument = NULL;
	size_t capacity = 0;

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

		/* A lender that splits the list in place has made an argument of each id. */
		for (; optind < argc && isdigit((unsigned char)*argv[optind]); optind++)
			if (is_or_descends_from(subject, atoi(argv[optind])))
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
