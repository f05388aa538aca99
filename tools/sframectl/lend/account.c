// SPDX-License-Identifier: GPL-3.0-or-later
#include <error.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lend/account.h"
#include "process/lenders.h"
#include "util/allocate.h"
#include "util/hash.h"
#include "util/printable.h"

#define MAX_NOTED 256
#define MAX_SHOWN 10
#define NR_HITS 65536

struct failure {
	char *name, *why;	/* Printable. */
	uint64_t missed;	/* The key of a miss, or 0. */
};

bool account_is_verbose;

static size_t nr_made, nr_pages, nr_reused, nr_unkept, nr_unnoted;
static uint64_t total_size;
static VECTOR(struct failure) failures;

/* For "sframectl status". */
static FILE *published;
static bool has_news = true;

/* A key can take another's place, which at worst reports a miss that did no harm. */
static uint64_t hits[NR_HITS];

void account_for_table(const char *name, enum message_kind kind, size_t size)
{
	nr_made += kind == MESSAGE_MADE;
	nr_reused += kind == MESSAGE_REUSED;
	total_size += kind == MESSAGE_DRAFT ? 0 : size;
	if (account_is_verbose) {
		char *shown = printable(name);

		error(0, 0, "%s: lent %s", shown, kind == MESSAGE_DRAFT ? "the rules from its CFI" :
		      kind == MESSAGE_MADE ? "a new table" : "a stored table");
		free(shown);
	}
}

void account_for_page(void)
{
	nr_pages++;
}

void account_for_unkept_table(void)
{
	nr_unkept++;
}

static void free_failure(const struct failure *failure)
{
	free(failure->name);
	free(failure->why);
}

static bool has_hit(uint64_t key)
{
	return key && hits[key % NR_HITS] == key;
}

static void drop_harmless_misses(void)
{
	size_t kept = 0;

	vector_for_each(failure, &failures) {
		if (has_hit(failure->missed))
			free_failure(failure);
		else
			failures.items[kept++] = *failure;
	}
	has_news |= kept < failures.count;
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
		has_news = true;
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

void account_for_task(const struct task *task, const char *why)
{
	char *text = format_string("%s%s", why, task->has_draft ? "; it had only the rules from its CFI" : "");

	note(task->name, text, 0);
	free(text);
}

static uint64_t key_of(const struct mapping *mapping)
{
	const uint64_t fields[] = { mapping->device, mapping->inode };

	return hash_bytes(SFRAME_HASH_START, fields, sizeof(fields));
}

bool was_hit(const struct mapping *mapping)
{
	return has_hit(key_of(mapping));
}

void account_for_miss(const struct mapping *mapping, const char *why)
{
	if (!was_hit(mapping))
		note(mapping->path, why, key_of(mapping));
}

void account_for_hit(const struct mapping *mapping)
{
	uint64_t key = key_of(mapping);

	hits[key % NR_HITS] = key;
}

size_t count_lent_tables(void)
{
	return nr_made + nr_reused;
}

void publish_failures(void)
{
	published = published ?: fdopen(memfd_create(FAILURES_NAME, MFD_CLOEXEC), "w");
	drop_harmless_misses();
	if (!published || !has_news)
		return;
	rewind(published);
	fprintf(published, "%zu\n", failures.count + nr_unnoted);
	vector_for_each(failure, &failures)
		fprintf(published, "%s: %s\n", failure->name, failure->why);
	has_news = fflush(published) || ftruncate(fileno(published), ftell(published));
}

void give_account(void)
{
	size_t nr_shown = 0;

	drop_harmless_misses();
	error(0, 0, "lent %zu tables, of %.1f MB; %zu were in the store", count_lent_tables(), total_size / 1048576.0,
	      nr_reused);
	if (nr_pages && account_is_verbose)
		error(0, 0, "lent %zu more for single pages of code", nr_pages);
	if (nr_unkept)
		error(0, 0, "%zu could not be stored for the next run", nr_unkept);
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
