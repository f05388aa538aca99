// SPDX-License-Identifier: GPL-3.0-or-later
#include <unistd.h>

#include "store/currency.h"
#include "store/facts.h"
#include "store/scope.h"
#include "store/sources.h"
#include "store/stamp.h"
#include "util/allocate.h"

bool store_exists(void)
{
	return !access(SFRAME_STORE_DIRECTORY "/" SFRAME_STORE_INDEX, R_OK);
}

static bool is_program_or_library(const char *path)
{
	struct problem ignored = { 0 };
	struct object object;
	bool is = object_open(&object, path, &ignored);

	object_close(&object);
	return is;
}

static bool is_unseen(const source_list *sources, const char *path)
{
	const struct source *source = find_source(sources, path);
	struct stat status;

	if (stat(path, &status) || (source && source->kind != OUTDATED && source->stamp == stamp_of(&status)))
		return false;
	return !was_noted(fact_of_other_file(&status)) && is_program_or_library(path);
}

bool find_currency(struct currency *currency, struct problem *problem)
{
	source_list sources = { 0 };
	struct file_list list;
	struct scope scope;

	*currency = (struct currency){ 0 };
	if (!read_sources(&sources, SFRAME_STORE_DIRECTORY, problem))
		return false;
	sort_sources(&sources);
	vector_for_each(source, &sources)
		currency->nr_served += wants_table(source);

	read_facts(SFRAME_STORE_DIRECTORY, false);
	find_scope(&scope, "", NULL);
	*vector_add(&scope.arguments) = NULL;
	find_files(&list, scope.arguments.items, NULL);
	vector_for_each(file, &list.files)
		currency->nr_unseen += is_unseen(&sources, file->names->path);

	free_files(&list);
	free_scope(&scope);
	free_facts();
	free_sources(&sources);
	return true;
}
