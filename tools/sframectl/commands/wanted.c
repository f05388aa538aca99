// SPDX-License-Identifier: GPL-3.0-or-later
#include <error.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "commands/wanted.h"
#include "process/process.h"
#include "process/remapped.h"
#include "store/needed.h"
#include "util/allocate.h"
#include "util/printable.h"

/* The program's own table is of use all the same, so a missing library is no error. */
void want_libraries(struct scope *scope)
{
	vector_for_each(program, &scope->arguments) {
		char *shown = printable(*program);
		path_list missing = { 0 };

		find_needed(scope->root, *program, &scope->others, &missing);
		vector_for_each(name, &missing) {
			char *library = printable(*name);

			error(0, 0, "%s: cannot find %s, which it needs; name that library's file too", shown, library);
			free(library);
		}
		free_paths(&missing);
		free(shown);
	}
}

static bool are_one_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Return why the file cannot be covered, or NULL. */
static const char *want_mapped_file(struct scope *scope, const struct process *process, const struct mapping *mapping)
{
	char *mapped = mapped_file(process, mapping), *name = mapped ? realpath(mapped, NULL) : NULL;
	char *path = name ? resolve_argument(scope->root, name) : NULL;
	const char *obstacle = NULL;

	if (!mapped)
		obstacle = "it has been deleted or replaced";
	else if (!path || !are_one_file(mapped, path))
		obstacle = "it lies in another root, as in a container";
	if (obstacle)
		free(path);
	else
		*vector_add(&scope->others) = path;
	free(name);
	free(mapped);
	return obstacle;
}

static size_t want_files_of(struct scope *scope, struct process *process)
{
	size_t nr_failed = 0;

	find_remapped_text(process);
	vector_for_each(mapping, &process->mappings) {
		const struct mapping *file = mapping->text_of ?: mapping;
		const char *obstacle = is_of_file(file) ? want_mapped_file(scope, process, file) : NULL;
		char *shown = printable(file->path);

		if (obstacle)
			error(0, 0, "%s: %s; 'sframectl lend -p %d' covers it", shown, obstacle, process->pid);
		nr_failed += obstacle != NULL;
		free(shown);
	}
	return nr_failed;
}

size_t want_mapped_files(struct scope *scope, pid_t pid)
{
	struct problem problem = { 0 };
	struct process process;
	size_t nr_failed = 1;

	if (process_read(&process, pid, &problem))
		nr_failed = want_files_of(scope, &process);
	else
		error(0, 0, "process %d: %s", pid, problem.text);
	process_free(&process);
	return nr_failed;
}
