// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Each file of the store is replaced in one step, and no contents ever change.
 * A table is right for its name whatever the other files say.  Until the list
 * of sources has all that a run was asked for, its scope stays in the store.
 * So a run can fail or be cut short anywhere, and the next one finishes it.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/claims.h"
#include "store/facts.h"
#include "store/stamp.h"
#include "store/update.h"
#include "util/allocate.h"
#include "util/root.h"

static pthread_mutex_t found_lock = PTHREAD_MUTEX_INITIALIZER;

const struct source *find_known(const struct update *update, const struct file *file)
{
	return find_source(&update->known, path_in_root(update->scope.root, file->names->path));
}

static void add_copy(source_list *list, const struct source *source, const char *path)
{
	struct source *copy = vector_add(list);

	*copy = *source;
	copy->path = allocated(strdup(path));
}

void add_source(struct update *update, const struct source *source, const struct file *file)
{
	pthread_mutex_lock(&found_lock);
	for (size_t i = 0; i < file->nr_names; i++)
		add_copy(&update->found, source, path_in_root(update->scope.root, file->names[i].path));
	pthread_mutex_unlock(&found_lock);
}

enum fate { FORGET, KEEP, DO_AGAIN };

/* PATH is where the source's own path leads now. */
static enum fate fate_of(const struct source *source, const char *root, const char *path)
{
	bool has_moved = strcmp(path_in_root(root, path), source->path);
	bool is_due = has_moved || source->kind == UNREADABLE || source->kind == OUTDATED;
	struct stat status;

	/* A file that cannot be looked at just now has not gone. */
	if (lstat(path, &status))
		return means_gone(errno) ? FORGET : is_due ? DO_AGAIN : KEEP;
	if (S_ISDIR(status.st_mode) && source->kind == UNREADABLE && !has_moved)
		return DO_AGAIN;
	if (!S_ISREG(status.st_mode))
		return FORGET;
	return is_due || stamp_of(&status) != source->stamp ? DO_AGAIN : KEEP;
}

/* Decide on the files of earlier runs, whether or not this one's arguments cover them. */
static void review_sources(struct update *update, const source_list *sources, path_list *again)
{
	const char *root = update->scope.root;
	source_list kept = { 0 };

	vector_for_each(source, sources) {
		char *path = resolve_in_root(root, source->path);
		enum fate fate = path ? fate_of(source, root, path) : FORGET;

		if (fate == KEEP || source->kind == UNREADABLE)
			*vector_add(&kept) = *source;
		if (fate == KEEP && wants_table(source))
			renew_claim(source, !is_argument(&update->scope, path));
		if (fate == DO_AGAIN)
			*vector_add(again) = path;
		else
			free(path);
	}
	vector_for_each(source, &kept) {
		if (wants_table(source) && !claim_is_met(source))
			*vector_add(again) = format_string("%s%s", root, source->path);
		else
			add_copy(&update->known, source, source->path);
	}
	sort_sources(&update->known);
	free(kept.items);
}

static void find_work(struct update *update, const source_list *sources)
{
	path_list arguments = { 0 }, again = { 0 };

	vector_for_each(path, &update->scope.arguments)
		*vector_add(&arguments) = *path;
	*vector_add(&arguments) = NULL;

	vector_for_each(path, &update->scope.others)
		*vector_add(&again) = allocated(strdup(*path));
	review_sources(update, sources, &again);
	*vector_add(&again) = NULL;

	find_files(&update->files, arguments.items, again.items);
	free(arguments.items);
	free_paths(&again);
}

static bool write_index(const char *directory, const source_list *sources, struct problem *problem)
{
	struct sframe_store_index index = { .magic = SFRAME_STORE_MAGIC };

	vector_for_each(source, sources) {
		for (int second = 0; second < 2 && source->kind == HAS_POOR_TABLE; second++) {
			unsigned int bit = sframe_filter_bit(source->address, second);

			index.filter[bit / 8] |= 1 << bit % 8;
		}
	}
	return store_write(directory, SFRAME_STORE_INDEX, &index, sizeof(index), &everyone, problem) &&
	       store_grant(directory, SFRAME_STORE_INDEX, &everyone, problem) != GRANT_FAILED;
}

/*
 * ld.so uses no table without an index.  So write one before the first table,
 * and keep the tables from taking the room for the final one.  If either fails,
 * finish_update() has a second chance, and reports that.
 */
static void secure_index(struct update *update)
{
	char *path = format_string("%s/%s", update->directory, SFRAME_STORE_INDEX);
	struct problem ignored = { 0 };

	if (access(path, F_OK))
		write_index(update->directory, &update->known, &ignored);
	if (replacement_begin(&update->spare_room, path, &ignored))
		posix_fallocate(update->spare_room.fd, 0, sizeof(struct sframe_store_index));
	free(path);
}

bool begin_update(struct update *update, struct problem *problem)
{
	struct problem ignored = { 0 };
	source_list sources = { 0 };

	update->lock = store_make(update->directory, 0755, problem) ? store_lock(update->directory, problem) : -1;
	if (update->lock < 0 || !inherit_scope(&update->scope, update->directory, problem) ||
	    !read_sources(&sources, update->directory, problem))
		return false;

	/* On a full disk, go on: pruning may make room for the list. */
	update->is_recorded = record_scope(&update->scope, update->directory, &ignored);

	begin_claims(update->scope.root, update->directory);
	read_facts(update->directory, !update->scope.is_system);
	find_work(update, &sources);
	secure_index(update);
	free_sources(&sources);
	return true;
}

/* Add the unchanged sources that this run has not come across. */
static void complete_sources(struct update *update)
{
	source_list unseen = { 0 };

	sort_sources(&update->found);
	vector_for_each(source, &update->known)
		if (source->kind != UNREADABLE && !find_source(&update->found, source->path))
			*vector_add(&unseen) = *source;
	vector_for_each(source, &unseen)
		add_copy(&update->found, source, source->path);
	sort_sources(&update->found);
	free(unseen.items);
}

static void note_restricted(const struct update *update)
{
	vector_for_each(file, &update->files.files) {
		const char *path = file->names->path;
		const struct source *source = find_source(&update->found, path_in_root(update->scope.root, path));

		if (source && access_omission(source))
			note_omission(access_omission(source), path);
	}
}

bool finish_update(struct update *update, size_t *nr_pruned, struct problem *problem)
{
	const char *directory = update->directory;
	bool ok;

	complete_sources(update);

	/* On a full disk, these make room for the rest. */
	replacement_end(&update->spare_room);
	ok = prune_tables(&update->found, nr_pruned, problem);

	ok &= write_index(directory, &update->found, problem);
	ok &= settle_access(&update->found, problem);
	note_restricted(update);

	if (write_sources(&update->found, directory, problem))
		return retire_scope(directory, problem) && write_facts(directory, problem) && ok;
	if (!update->is_recorded) {
		struct problem cause = *problem;

		fail(problem, "%s; the store has no note of this run, so repeat it", cause.text);
	}
	return false;
}

void free_update(struct update *update)
{
	free_scope(&update->scope);
	free_files(&update->files);
	free_sources(&update->known);
	free_sources(&update->found);
	free_facts();
	end_claims();
	if (update->lock >= 0)
		close(update->lock);
}
