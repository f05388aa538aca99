// SPDX-License-Identifier: GPL-3.0-or-later
#include <error.h>
#include <stdio.h>
#include <string.h>

#include "lend/account.h"
#include "util/allocate.h"
#include "util/printable.h"

#define MAX_NOTED 256
#define MAX_SHOWN 10
#define NR_HITS 65536

struct failure {
	char *name, *why;	/* Printable. */
	uint64_t missed;	/* The key of a miss, or 0. */
};

bool account_is_verbose;

static size_t nr_tables[NR_JOB_RESULTS], nr_unnoted;
static uint64_t total_size;
static VECTOR(struct failure) failures;

/* A key can take another's place, which at worst reports a miss that did no harm. */
static uint64_t hits[NR_HITS];

void account_for_table(const char *name, enum job_result result, size_t size)
{
	nr_tables[result]++;
	total_size += size;
	if (account_is_verbose) {
		char *shown = printable(name);

		error(0, 0, "%s: lent %s table", shown, result == JOB_REUSED ? "a stored" : "a new");
		free(shown);
	}
}

static void free_failure(const struct failure *failure)
{
	free(failure->name);
	free(failure->why);
}

static bool was_hit(uint64_t key)
{
	return key && hits[key % NR_HITS] == key;
}

static void drop_harmless_misses(void)
{
	size_t kept = 0;

	vector_for_each(failure, &failures) {
		if (was_hit(failure->missed))
			free_failure(failure);
		else
			failures.items[kept++] = *failure;
	}
	failures.count = kept;
}

static bool is_noted(const struct failure *failure)
{
	vector_for_each(noted, &failures)
		if (!strcmp(noted->name, failure->name) && !strcmp(noted->why, failure->why))
			return true;
	return false;
}

static void note(const char *name, const char *why, uint64_t missed)
{
	const struct failure failure = { printable(name), printable(why), missed };

	drop_harmless_misses();
	if (!is_noted(&failure)) {
		if (account_is_verbose)
			error(0, 0, "%s: %s", failure.name, failure.why);
		if (failures.count < MAX_NOTED) {
			*vector_add(&failures) = failure;
			return;
		}
		nr_unnoted++;
	}
	free_failure(&failure);
}

void account_for_failure(const char *name, const char *why)
{
	note(name, why, 0);
}

bool account_for_miss(uint64_t key, const char *name, const char *why)
{
	if (was_hit(key))
		return false;
	note(name, why, key);
	return true;
}

void account_for_hit(uint64_t key)
{
	hits[key % NR_HITS] = key;
}

size_t count_lent_tables(void)
{
	return nr_tables[JOB_REUSED] + nr_tables[JOB_MADE] + nr_tables[JOB_MADE_NOT_KEPT];
}

void give_account(void)
{
	size_t nr_shown = 0;

	drop_harmless_misses();
	error(0, 0, "lent %zu tables, of %.1f MB; %zu were in the store", count_lent_tables(), total_size / 1048576.0,
	      nr_tables[JOB_REUSED]);
	if (nr_tables[JOB_MADE_NOT_KEPT])
		error(0, 0, "%zu could not be stored for the next run", nr_tables[JOB_MADE_NOT_KEPT]);
	if (failures.count)
		error(0, 0, "not covered:");
	vector_for_each(failure, &failures) {
		if (account_is_verbose || nr_shown < MAX_SHOWN) {
			fprintf(stderr, "  %s: %s\n", failure->name, failure->why);
			nr_shown++;
		}
		free_failure(failure);
	}
	if (failures.count + nr_unnoted > nr_shown)
		fprintf(stderr, "  and %zu more%s\n", failures.count + nr_unnoted - nr_shown,
			account_is_verbose ? "" : "; --verbose names each as it happens");
	free(failures.items);
}
