// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/scope.h"
#include "store/store.h"
#include "util/allocate.h"
#include "util/printable.h"
#include "util/root.h"

static const char *const system_directories[] = {
	"/bin", "/sbin", "/lib", "/lib64", "/opt", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64",
	"/usr/libexec", "/usr/games", "/usr/local/bin", "/usr/local/sbin", "/usr/local/lib",
	"/usr/local/lib64", "/usr/local/libexec", "/usr/local/games",
};

static bool begins_with(const char *path, const char *top)
{
	size_t length = strlen(top);

	return !strncmp(path, top, length) && (!path[length] || path[length] == '/' || !strcmp(top, "/"));
}

/* If a directory on the way to PATH is the root, return what follows it. */
static const char *rest_after_root(const char *root, const char *path)
{
	for (const char *end = path; end; end = strchr(end + 1, '/')) {
		char *start = format_string("%.*s", (int)(end - path), path), *real = realpath(start, NULL);
		bool is_root = real && !strcmp(real, root);

		free(real);
		free(start);
		if (is_root)
			return end;
	}
	return NULL;
}

char *resolve_argument(const char *root, const char *argument)
{
	char *here = allocated(get_current_dir_name());
	char *absolute = format_string("%s/%s", argument[0] == '/' ? "" : here, argument);
	const char *inside = *root ? rest_after_root(root, absolute) : absolute;
	char *resolved = inside ? NULL : realpath(absolute, NULL);

	if (!resolved || !begins_with(resolved, root)) {
		free(resolved);
		resolved = resolve_in_root(root, inside ?: argument);
	}
	free(absolute);
	free(here);
	return resolved;
}

static void add_system_directories(path_list *paths, const char *root)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_directories); i++) {
		char *path = resolve_in_root(root, system_directories[i]);
		bool wanted = path && (!access(path, F_OK) || !means_gone(errno));

		vector_for_each(earlier, paths)
			wanted = wanted && strcmp(*earlier, path);
		if (wanted)
			*vector_add(paths) = path;
		else
			free(path);
	}
}

size_t find_scope(struct scope *scope, const char *root, char **arguments)
{
	size_t nr_failed = 0;

	*scope = (struct scope){ .root = root, .is_system = !arguments };
	if (scope->is_system)
		add_system_directories(&scope->arguments, root);
	for (; arguments && *arguments; arguments++) {
		char *shown = printable(*arguments), *path = **arguments ? resolve_argument(root, *arguments) : NULL;

		if (path)
			*vector_add(&scope->arguments) = path;
		else
			error(0, **arguments ? errno : ENOENT, "%s: cannot open", shown);
		nr_failed += !path;
		free(shown);
	}

	vector_for_each(path, &scope->arguments)
		*vector_add(&scope->sorted_arguments) = *path;
	vector_sort(&scope->sorted_arguments, by_string);
	return nr_failed;
}

void free_scope(struct scope *scope)
{
	free_paths(&scope->arguments);
	free_paths(&scope->others);
	free(scope->sorted_arguments.items);
}

bool is_argument(const struct scope *scope, const char *path)
{
	const path_list *sorted = &scope->sorted_arguments;

	return sorted->count && bsearch(&path, sorted->items, sorted->count, sizeof(path), by_string);
}

bool is_under_argument(const struct scope *scope, const char *path)
{
	char *top = allocated(strdup(path)), *slash;
	bool found;

	while (!(found = is_argument(scope, *top ? top : "/")) && (slash = strrchr(top, '/')))
		*slash = '\0';
	free(top);
	return found;
}

/* The file is paths within the root, each of which ends in a NUL. */
bool inherit_scope(struct scope *scope, const char *directory, struct problem *problem)
{
	char *paths;
	size_t size;

	if (!store_read_list(directory, PENDING_NAME, &paths, &size, problem))
		return false;
	for (size_t at = 0; at < size; at += strlen(paths + at) + 1) {
		char *path = paths[at] == '/' ? resolve_in_root(scope->root, paths + at) : NULL;

		if (path && !is_argument(scope, path))
			*vector_add(&scope->others) = path;
		else
			free(path);
	}
	free(paths);
	return true;
}

bool record_scope(const struct scope *scope, const char *directory, struct problem *problem)
{
	const path_list *const lists[] = { &scope->others, &scope->arguments };
	VECTOR(char) paths = { 0 };
	bool ok;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		vector_for_each(path, lists[i]) {
			const char *inside = path_in_root(scope->root, *path);

			strcpy(vector_extend(&paths, strlen(inside) + 1), inside);
		}
	}
	ok = !paths.count || (store_write(directory, PENDING_NAME, paths.items, paths.count, &only_us, problem) &&
			      store_sync(directory, problem));
	free(paths.items);
	return ok;
}

bool retire_scope(const char *directory, struct problem *problem)
{
	char *path = format_string("%s/%s", directory, PENDING_NAME);
	bool ok = store_sync(directory, problem) &&
		  (!remove(path) || errno == ENOENT || fail_errno(problem, "cannot remove " PENDING_NAME));

	free(path);
	return ok;
}
