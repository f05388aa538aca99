// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Asking ld.so for the list would run the auditors that a program names, and cannot be
 * done for another system's root.  So this follows ld.so(8) by reading the files.
 */
#include <search.h>

#include "elf/dynamic.h"
#include "store/needed.h"
#include "store/omissions.h"
#include "store/search.h"
#include "util/allocate.h"
#include "util/root.h"

struct member {
	char *path;		/* Within the root, and by the name that it was found under. */
	size_t requester;	/* The program is the first member, and its own requester. */

	/* Known once it has been read. */
	char *origin, *rpath;
};

struct closure {
	struct search search;
	VECTOR(struct member) members;
	void *names;		/* A tree of those that have been looked for, or that members have. */
	path_list *missing;
};

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_new_name(struct closure *closure, const char *name)
{
	if (tfind(name, &closure->names, by_name))
		return false;
	allocated(tsearch(allocated(strdup(name)), &closure->names, by_name));
	return true;
}

static const char *string_of(const struct object *object, s64 tag)
{
	u64 offset = dynamic_value(object, tag);

	return offset ? dynamic_string(object, dynamic_value(object, DT_STRTAB), offset) : NULL;
}

static bool search_rpaths(const struct closure *closure, size_t index, const char *name, path_list *found)
{
	for (;; index = closure->members.items[index].requester) {
		const struct member *member = &closure->members.items[index];

		if (search_directories(&closure->search, member->rpath, member->origin, name, found))
			return true;
		if (!index)
			return false;
	}
}

static bool search_library(const struct closure *closure, size_t requester, const char *runpath,
			   const char *name, path_list *found)
{
	const struct search *search = &closure->search;
	const char *origin = closure->members.items[requester].origin;
	const char *variable = *search->root ? NULL : getenv("LD_LIBRARY_PATH");

	if (strchr(name, '/'))
		return search_path(search, name, origin, found);
	return (!runpath && search_rpaths(closure, requester, name, found)) ||
	       search_directories(search, variable, closure->members.items->origin, name, found) ||
	       search_directories(search, runpath, origin, name, found) || search_system(search, name, found);
}

static void add_library(struct closure *closure, size_t requester, const char *runpath, const char *name)
{
	path_list found = { 0 };

	if (!name || !is_new_name(closure, name))
		return;
	if (!search_library(closure, requester, runpath, name, &found) && !found.count)
		*vector_add(closure->missing) = allocated(strdup(name));
	vector_for_each(path, &found)
		*vector_add(&closure->members) = (struct member){ .path = *path, .requester = requester };
	free(found.items);
}

static void add_libraries_of(struct closure *closure, size_t index, const struct object *object)
{
	const char *runpath = string_of(object, DT_RUNPATH), *soname = string_of(object, DT_SONAME);
	struct member *member = &closure->members.items[index];
	u64 strings = dynamic_value(object, DT_STRTAB);
	GElf_Dyn entry;

	member->origin = allocated(strndup(member->path, strrchr(member->path, '/') - member->path));
	member->rpath = allocated(strdup(runpath ? "" : string_of(object, DT_RPATH) ?: ""));
	if (soname)
		is_new_name(closure, soname);
	if (!index)
		add_library(closure, index, runpath, interpreter_of(object));
	for (size_t i = 0; dynamic_entry(object, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_FILTER)
			add_library(closure, index, runpath, dynamic_string(object, strings, entry.d_un.d_val));
}

static void read_member(struct closure *closure, size_t index, path_list *found)
{
	char *path = resolve_in_root(closure->search.root, closure->members.items[index].path);
	struct problem ignored = { 0 };
	struct object object;

	if (!path)
		return;
	if (object_open(&object, path, &ignored))
		add_libraries_of(closure, index, &object);
	object_close(&object);
	*vector_add(found) = path;
}

static void close_over(const char *root, const char *path, const struct object *program, path_list *found,
		       path_list *missing)
{
	struct closure closure = { .missing = missing };

	begin_search(&closure.search, root, program);
	*vector_add(&closure.members) = (struct member){ .path = allocated(strdup(path_in_root(root, path))) };
	add_libraries_of(&closure, 0, program);
	for (size_t i = 1; i < closure.members.count; i++)
		read_member(&closure, i, found);

	vector_for_each(member, &closure.members) {
		free(member->path);
		free(member->origin);
		free(member->rpath);
	}
	free(closure.members.items);
	tdestroy(closure.names, free);
	end_search(&closure.search);
}

void find_needed(const char *root, const char *path, path_list *found, path_list *missing)
{
	struct problem ignored = { 0 };
	struct object program;

	if (object_open(&program, path, &ignored) && interpreter_of(&program) && is_for_our_loader(&program))
		close_over(root, path, &program, found, missing);
	object_close(&program);
}

void find_all_needed(const char *path, path_list *found)
{
	struct problem ignored = { 0 };
	path_list missing = { 0 };
	struct object object;

	if (object_open(&object, path, &ignored))
		close_over("", path, &object, found, &missing);
	object_close(&object);
	free_paths(&missing);
}
