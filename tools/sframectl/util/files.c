// SPDX-License-Identifier: GPL-3.0-or-later
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util/allocate.h"
#include "util/files.h"

int by_string(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void free_paths(path_list *paths)
{
	vector_for_each(path, paths)
		free(*path);
	free(paths->items);
}

bool means_gone(int error)
{
	return error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG;
}

static void add_name(struct file_list *list, const char *path, size_t relative, bool is_argument,
		     int error, const struct stat *status)
{
	struct name *name = vector_add(&list->names);

	*name = (struct name){
		.path = allocated(strdup(path)), .is_argument = is_argument, .error = error,
		.device = error ? 0 : status->st_dev, .inode = error ? 0 : status->st_ino,
		.order = list->names.count,
	};
	name->relative = name->path + relative + strspn(path + relative, "/");
}

static int is_child(const struct dirent *entry)
{
	return entry->d_type != DT_LNK && strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

/* Not with fts, which takes a directory that it fails to read for an empty one.  PATH_MAX bounds the depth. */
static void add_tree(struct file_list *list, const char *directory, size_t prefix)
{
	const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
	struct dirent **entries;
	int count = scandir(directory, &entries, is_child, alphasort);

	if (count < 0) {
		add_name(list, directory, prefix, false, errno, &(struct stat){ 0 });
		return;
	}
	for (int i = 0; i < count; i++) {
		char *path = format_string("%s%s%s", directory, slash, entries[i]->d_name);
		struct stat status;
		int error = lstat(path, &status) ? errno : 0;

		if (error || S_ISREG(status.st_mode))
			add_name(list, path, prefix, false, error, &status);
		else if (S_ISDIR(status.st_mode))
			add_tree(list, path, prefix);
		free(path);
		free(entries[i]);
	}
	free(entries);
}

static void add_directory(struct file_list *list, const char *path)
{
	add_tree(list, path, strlen(path));
}

static int compare_identity(const struct name *a, const struct name *b)
{
	return COMPARE(a->device, b->device) ?: COMPARE(a->inode, b->inode);
}

static int by_identity(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return compare_identity(a, b) ?: COMPARE(a->order, b->order);
}

static int by_order(const void *a, const void *b)
{
	return COMPARE(((const struct file *)a)->names->order, ((const struct file *)b)->names->order);
}

void find_files(struct file_list *list, char *const *arguments, char *const *others)
{
	struct file *file = NULL;

	*list = (struct file_list){ 0 };
	for (; *arguments; arguments++) {
		struct stat status;
		int error = stat(*arguments, &status) ? errno : 0;

		if (!error && S_ISDIR(status.st_mode)) {
			add_directory(list, *arguments);
			list->has_directory = true;
		} else {
			add_name(list, *arguments, basename(*arguments) - *arguments, true, error, &status);
		}
	}
	for (; others && *others; others++) {
		struct stat status;
		int error = lstat(*others, &status) ? errno : 0;

		if (!error && S_ISDIR(status.st_mode))
			add_directory(list, *others);
		else if (!means_gone(error))
			add_name(list, *others, 0, false, error, &status);
	}

	vector_sort(&list->names, by_identity);
	vector_for_each(name, &list->names) {
		if (!file || name->error || compare_identity(file->names, name)) {
			file = vector_add(&list->files);
			*file = (struct file){ .names = name };
		}
		file->nr_names++;
		file->is_argument |= name->is_argument;
	}
	vector_sort(&list->files, by_order);
}

void free_files(struct file_list *list)
{
	vector_for_each(name, &list->names)
		free(name->path);
	free(list->names.items);
	free(list->files.items);
}
