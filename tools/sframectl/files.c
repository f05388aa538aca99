// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "files.h"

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

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void add_directory(struct file_list *list, char *path)
{
	char *roots[] = { path, NULL };
	FTS *tree = allocated(fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name));
	size_t prefix = strlen(path);
	const FTSENT *entry;

	while (prefix && path[prefix - 1] == '/')
		prefix--;
	while ((entry = fts_read(tree))) {
		bool failed = entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
			      entry->fts_info == FTS_NS;

		if (failed || entry->fts_info == FTS_F)
			add_name(list, entry->fts_path, prefix, false, failed ? entry->fts_errno : 0,
				 entry->fts_statp);
	}
	fts_close(tree);
	list->has_directory = true;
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

		if (!error && S_ISDIR(status.st_mode))
			add_directory(list, *arguments);
		else
			add_name(list, *arguments, basename(*arguments) - *arguments, true, error, &status);
	}
	for (struct stat status; others && *others; others++)
		if (!lstat(*others, &status))
			add_name(list, *others, 0, false, 0, &status);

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
