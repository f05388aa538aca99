// SPDX-License-Identifier: GPL-3.0-or-later
#include <unistd.h>

#include "process/loader.h"
#include "profile/user-store.h"
#include "store/store.h"
#include "util/allocate.h"
#include "util/run.h"

static bool has_our_loader(void)
{
	struct problem ignored = { 0 };
	struct process self;
	const bool has = process_read(&self, getpid(), &ignored) && self.kernel_has_call && find_loader_kind(&self) == LOADER_OURS;

	process_free(&self);
	return has;
}

char *offer_user_store(void)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME"), *others = getenv("GLIBC_TUNABLES");
	char *store, *tunables;

	if ((!cache && !home) || !has_our_loader())
		return NULL;
	store = cache ? format_string("%s/sframe", cache) : format_string("%s/.cache/sframe", home);
	tunables = format_string("%s%sglibc.rtld.sframe_store=%s", others ?: "", others ? ":" : "", store);
	setenv("GLIBC_TUNABLES", tunables, true);
	free(tunables);
	return store;
}

/* This frees ARGUMENTS. */
static void run_cache(const char *store, path_list *arguments)
{
	VECTOR(const char *) words = { 0 };

	memcpy(vector_extend(&words, 5), (const char *[]){ "sframectl", "cache", "--no-libraries", "--store", store },
	       5 * sizeof(char *));
	vector_for_each(argument, arguments)
		*vector_add(&words) = *argument;
	*vector_add(&words) = NULL;
	run_quietly("/proc/self/exe", words.items);
	free(words.items);
	free_paths(arguments);
}

void store_tables_of_process(const char *store, pid_t pid)
{
	path_list arguments = { 0 };

	*vector_add(&arguments) = format_string("--pid=%d", pid);
	run_cache(store, &arguments);
}

static size_t count_files(const char *store)
{
	char *directory = format_string("%s" SFRAME_STORE_VERSION, store);
	struct problem ignored = { 0 };
	path_list names = { 0 };
	size_t count;

	store_list(directory, &names, &ignored);
	count = names.count;
	free_paths(&names);
	free(directory);
	return count;
}

bool store_tables_of_files(const char *store, const struct code_objects *objects)
{
	const size_t before = count_files(store);
	path_list arguments = { 0 };

	vector_for_each(object, &objects->list)
		if ((*object)->kind == CODE_FILE && !access((*object)->path, R_OK))
			*vector_add(&arguments) = allocated(strdup((*object)->path));
	if (arguments.count)
		run_cache(store, &arguments);
	return count_files(store) > before;
}
