// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The kernel lends a table to all who map its file, so a process's lent tables do
 * not show that a lender looks after it.  Only the lender's command line does.
 */
#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/lenders.h"
#include "process/process.h"
#include "util/allocate.h"
#include "util/printable.h"

#define LENDER_NAME "anon_inode:[sframe-lender]"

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

/* Return the number of the process's descriptor that leads to TARGET, or -1.  errno is 0 if all could be seen. */
static int find_descriptor(pid_t pid, const char *target)
{
	char *path = format_string("/proc/%d/fd", pid);
	DIR *descriptors = opendir(path);
	int found = -1;

	free(path);
	if (!descriptors)
		return -1;
	for (const struct dirent *entry; found < 0 && (entry = readdir(descriptors));) {
		char link[64] = "";

		if (readlinkat(dirfd(descriptors), entry->d_name, link, sizeof(link) - 1) > 0 && !strcmp(link, target))
			found = atoi(entry->d_name);
	}
	closedir(descriptors);
	errno = 0;
	return found;
}

/* Where we may not see the descriptors, root's command line is believed. */
static bool is_lending(pid_t pid, const char *program)
{
	char *directory = format_string("/proc/%d/fd", pid);
	struct stat status;
	const bool is = find_descriptor(pid, LENDER_NAME) >= 0 ||
			(errno && !stat(directory, &status) && !status.st_uid && !strcmp(basename(program), "sframectl"));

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

/* This frees PATH. */
static FILE *open_path(char *path)
{
	FILE *file = fopen(path, "re");

	free(path);
	return file;
}

static void read_failures(FILE *file, struct lender_figures *figures)
{
	char *line = NULL;
	size_t capacity = 0;

	if (fscanf(file, "%" SCNu64 "\n", &figures->nr_failures) == 1)
		while (getline(&line, &capacity, file) > 0)
			*vector_add(&figures->failures) = readable(strtok(line, "\n") ?: "");
	free(line);
}

bool read_lender_figures(pid_t lender, struct lender_figures *figures)
{
	FILE *files[] = {
		open_path(format_string("/proc/%d/fdinfo/%d", lender, find_descriptor(lender, LENDER_NAME))),
		open_path(format_string("/proc/%d/statm", lender)),
		open_path(format_string("/proc/%d/fd/%d", lender, find_descriptor(lender, "/memfd:" FAILURES_NAME " (deleted)"))),
	};
	const bool ok = files[0] && files[1] && files[2] && fscanf(files[1], "%*u %" SCNu64, &figures->resident_bytes) == 1;
	char line[256];

	figures->resident_bytes *= getpagesize();
	while (ok && fgets(line, sizeof(line), files[0])) {
		sscanf(line, "tables: %" SCNu64, &figures->nr_tables);
		sscanf(line, "bytes: %" SCNu64, &figures->table_bytes);
		sscanf(line, "pages: %" SCNu64, &figures->nr_pages);
	}
	if (ok)
		read_failures(files[2], figures);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (files[i])
			fclose(files[i]);
	return ok;
}
