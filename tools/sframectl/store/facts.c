// SPDX-License-Identifier: GPL-3.0-or-later
/* The file is the maker's stamp, and then the facts in order; all are 64-bit words. */
#include <pthread.h>
#include <stdlib.h>

#include "store/facts.h"
#include "store/stamp.h"
#include "store/store.h"
#include "util/allocate.h"
#include "util/hash.h"

#define STAMPS_NAME "stamps"
#define IS_OF_TABLE 1ULL

static VECTOR(uint64_t) old_facts, new_facts;
static pthread_mutex_t new_facts_lock = PTHREAD_MUTEX_INITIALIZER;

uint64_t fact_of_other_file(const struct stat *status)
{
	return stamp_of(status) & ~IS_OF_TABLE;
}

uint64_t fact_of_table(const struct stat *status, uint64_t hash)
{
	return hash_bytes(stamp_of(status), &hash, sizeof(hash)) | IS_OF_TABLE;
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void read_facts(const char *directory, bool keep_other_files)
{
	size_t size = 0;
	uint64_t *words = (void *)store_read(directory, STAMPS_NAME, &size);
	size_t count = words && size >= sizeof(*words) && words[0] == maker_stamp() ? size / sizeof(*words) : 0;

	for (size_t i = 1; i < count; i++) {
		*vector_add(&old_facts) = words[i];
		if (keep_other_files && !(words[i] & IS_OF_TABLE))
			note_fact(words[i]);
	}
	free(words);
}

bool was_noted(uint64_t fact)
{
	return old_facts.count && bsearch(&fact, old_facts.items, old_facts.count, sizeof(fact), by_value);
}

void note_fact(uint64_t fact)
{
	pthread_mutex_lock(&new_facts_lock);
	*vector_add(&new_facts) = fact;
	pthread_mutex_unlock(&new_facts_lock);
}

bool write_facts(const char *directory, struct problem *problem)
{
	VECTOR(uint64_t) words = { 0 };
	bool ok;

	vector_sort(&new_facts, by_value);
	*vector_add(&words) = maker_stamp();
	vector_for_each(fact, &new_facts)
		*vector_add(&words) = *fact;
	ok = store_write(directory, STAMPS_NAME, words.items, words.count * sizeof(uint64_t), &only_us, problem);
	free(words.items);
	return ok;
}

void free_facts(void)
{
	free(old_facts.items);
	free(new_facts.items);
}
