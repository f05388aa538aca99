// SPDX-License-Identifier: GPL-3.0-or-later
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "store/access.h"
#include "store/claims.h"
#include "store/facts.h"
#include "store/stamp.h"
#include "util/allocate.h"
#include "util/hash.h"
#include "util/replace.h"

struct claim {
	char name[sframe_name_size];
	u64 frames_hash;

	/* For the rest, while there are threads; held while the table is written. */
	pthread_mutex_t lock;
	bool is_disputed;

	/* The best table so far, and whether the store was found to have it, with this stamp. */
	u64 merit, table_hash;
	bool is_checked, is_stored, distrust_stamp;
	u64 stamp;

	struct readers readers;
	bool is_listed, is_settled;
	enum omission omission;
};

static const char *root, *directory;

static void *claims;
static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;

void begin_claims(const char *system_root, const char *store_directory)
{
	root = system_root;
	directory = store_directory;
}

static void free_claim(void *claim)
{
	free_readers(&((struct claim *)claim)->readers);
	free(claim);
}

void end_claims(void)
{
	tdestroy(claims, free_claim);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct claim *find_claim(const char *name)
{
	struct claim **found = tfind(name, &claims, by_name);

	return found ? *found : NULL;
}

static struct claim *claim_of(const struct source *source)
{
	struct claim *claim;

	pthread_mutex_lock(&claims_lock);
	claim = find_claim(source->name);
	if (!claim) {
		claim = allocated(malloc(sizeof(*claim)));
		*claim = (struct claim){ .frames_hash = source->frames_hash, .lock = PTHREAD_MUTEX_INITIALIZER };
		strcpy(claim->name, source->name);
		allocated(tsearch(claim, &claims, by_name));
	}
	pthread_mutex_unlock(&claims_lock);
	return claim;
}

static bool is_better(const struct source *source, const struct claim *claim)
{
	return (COMPARE(source->merit, claim->merit) ?: COMPARE(source->table_hash, claim->table_hash)) > 0;
}

static void take_table_of(struct claim *claim, const struct source *source)
{
	claim->merit = source->merit;
	claim->table_hash = source->table_hash;
}

void renew_claim(const struct source *source, bool trust_stamp)
{
	struct claim *claim = claim_of(source);

	claim->is_disputed |= claim->frames_hash != source->frames_hash;
	claim->distrust_stamp |= !trust_stamp;
	if (is_better(source, claim))
		take_table_of(claim, source);
}

/* Return whether it is a file that only we can have written. */
static bool look_at_table(const struct claim *claim, struct stat *status)
{
	return store_stat(directory, claim->name, status) && is_ours_alone(status);
}

static bool table_is_intact(struct claim *claim)
{
	struct stat status;
	size_t size;
	char *table;
	bool intact;

	if (!look_at_table(claim, &status))
		return false;
	claim->stamp = stamp_of(&status);
	if (!claim->distrust_stamp && was_noted(fact_of_table(&status, claim->table_hash)))
		return true;

	table = store_read(directory, claim->name, &size);
	intact = table && hash_bytes(SFRAME_HASH_START, table, size) == claim->table_hash;
	free(table);
	return intact;
}

bool claim_is_met(const struct source *source)
{
	struct claim *claim = claim_of(source);

	if (!claim->is_checked && !claim->is_disputed)
		claim->is_stored = table_is_intact(claim);
	claim->is_checked = true;
	return claim->is_stored || claim->is_disputed;
}

bool claim_is_disputed(const struct source *source)
{
	struct claim *claim = claim_of(source);
	bool is_disputed;

	pthread_mutex_lock(&claim->lock);
	is_disputed = claim->is_disputed;
	pthread_mutex_unlock(&claim->lock);
	return is_disputed;
}

/* A table gives away the shape of the code, so it is no more public than its files. */
static void add_readers(struct readers *readers, const struct source *source)
{
	char *path = format_string("%s%s", root, source->path);

	add_readers_of(readers, path, strlen(root), source->stamp);
	free(path);
}

/* Until all copies are known, those who can read this one can read the table. */
static bool write_table(struct claim *claim, const struct source *source, const void *table, size_t size,
			struct problem *problem)
{
	struct readers readers = { 0 };
	struct stat status;
	bool ok;

	add_readers(&readers, source);
	ok = store_write(directory, claim->name, table, size, &readers, problem);
	free_readers(&readers);
	if (ok) {
		take_table_of(claim, source);
		claim->is_stored = true;
		claim->stamp = look_at_table(claim, &status) ? stamp_of(&status) : 0;
	}
	return ok;
}

bool offer_table(const struct source *source, const void *table, size_t size, struct problem *problem)
{
	struct claim *claim = claim_of(source);
	bool ok = true;

	pthread_mutex_lock(&claim->lock);
	claim->is_disputed |= claim->frames_hash != source->frames_hash;
	if (claim->is_disputed)
		ok = fail(problem, "different code has the same build id, so neither gets a table");
	else if (!claim->is_stored || is_better(source, claim))
		ok = write_table(claim, source, table, size, problem);
	pthread_mutex_unlock(&claim->lock);
	return ok;
}

static bool is_table_name(const char *name)
{
	static const char digits[] = "0123456789abcdef";
	size_t id = strspn(name, digits);

	return id >= 2 * sframe_shortest_id && name[id] == '-' && strspn(name + id + 1, digits) == 8 && !name[id + 9];
}

/* Only what this program could have written, temporary files included. */
static bool is_unwanted(const char *name)
{
	const struct claim *claim = find_claim(name);

	if (is_table_name(name))
		return !claim || !claim->is_listed || claim->is_disputed;
	return !strncmp(name, TEMPORARY_PREFIX, strlen(TEMPORARY_PREFIX));
}

bool prune_tables(const source_list *sources, size_t *count, struct problem *problem)
{
	path_list names = { 0 };
	bool ok = store_list(directory, &names, problem);

	vector_for_each(source, sources)
		if (wants_table(source))
			claim_of(source)->is_listed = true;
	vector_for_each(name, &names) {
		if (!is_unwanted(*name))
			continue;
		if (store_remove(directory, *name))
			*count += is_table_name(*name);
		else
			ok = fail_errno(problem, "cannot remove a table");
	}
	free_paths(&names);
	return ok;
}

static bool settle_table(struct claim *claim, struct problem *problem)
{
	struct stat status;
	enum grant grant;
	bool is_as_checked;

	if (!look_at_table(claim, &status))
		return !claim->is_stored || fail(problem, "a table has gone, or others can write to it");
	is_as_checked = claim->is_stored && stamp_of(&status) == claim->stamp;

	grant = store_grant(directory, claim->name, &claim->readers, problem);
	if (grant == GRANTED_TO_SOME)
		claim->omission = OMIT_REFUSED_ACCESS;
	else if (claim->readers.is_subset)
		claim->omission = OMIT_INEXPRESSIBLE_ACCESS;

	/* Granting can have changed the stamp. */
	if (is_as_checked && look_at_table(claim, &status))
		note_fact(fact_of_table(&status, claim->table_hash));
	return grant != GRANT_FAILED;
}

bool settle_access(const source_list *sources, struct problem *problem)
{
	bool ok = true;

	vector_for_each(source, sources)
		if (wants_table(source))
			add_readers(&claim_of(source)->readers, source);
	vector_for_each(source, sources) {
		struct claim *claim = wants_table(source) ? claim_of(source) : NULL;

		if (claim && !claim->is_disputed && !claim->is_settled) {
			claim->is_settled = true;
			ok &= settle_table(claim, problem);
		}
	}
	return ok;
}

enum omission access_omission(const struct source *source)
{
	return wants_table(source) ? claim_of(source)->omission : NOT_OMITTED;
}
