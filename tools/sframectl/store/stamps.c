// SPDX-License-Identifier: GPL-3.0-or-later
/* The file is the maker's stamp, and then the facts in order; all are 64-bit words. */
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#include "store/stamps.h"
#include "util/allocate.h"
#include "util/hash.h"

#define IS_OF_TABLE 1ULL

static VECTOR(u64) old_facts, new_facts;
static pthread_mutex_t new_facts_lock = PTHREAD_MUTEX_INITIALIZER;

u64 stamp_of(const struct stat *status)
{
	const u64 fields[] = {
		status->st_ino, status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
		status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
	};

	return hash_bytes(SFRAME_HASH_START, fields, sizeof(fields));
}

/* The first object is the program.  sframectl.mk sees to it that its notes have a build id. */
static int hash_notes(struct dl_phdr_info *program, size_t size __attribute__((unused)), void *data)
{
	u64 *hash = data;

	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE)
			*hash = hash_bytes(*hash, (const void *)(program->dlpi_addr + segment->p_vaddr),
					   segment->p_filesz);
	}
	return 1;
}

u64 maker_stamp(void)
{
	u64 hash = SFRAME_HASH_START;

	dl_iterate_phdr(hash_notes, &hash);
	return hash;
}

u64 fact_of_other_file(const struct stat *status)
{
	return stamp_of(status) & ~IS_OF_TABLE;
}

u64 fact_of_table(const struct stat *status, u64 hash)
{
	return hash_bytes(stamp_of(status), &hash, sizeof(hash)) | IS_OF_TABLE;
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

void read_facts(const char *directory, bool keep_other_files)
{
	size_t size = 0;
	u64 *words = (void *)store_read(directory, STAMPS_NAME, &size);
	size_t count = words && size >= sizeof(*words) && words[0] == maker_stamp() ? size / sizeof(*words) : 0;

	for (size_t i = 1; i < count; i++) {
		*vector_add(&old_facts) = words[i];
		if (keep_other_files && !(words[i] & IS_OF_TABLE))
			note_fact(words[i]);
	}
	free(words);
}

bool was_noted(u64 fact)
{
	return old_facts.count && bsearch(&fact, old_facts.items, old_facts.count, sizeof(fact), by_value);
}

void note_fact(u64 fact)
{
	pthread_mutex_lock(&new_facts_lock);
	*vector_add(&new_facts) = fact;
	pthread_mutex_unlock(&new_facts_lock);
}

bool write_facts(const char *directory, struct problem *problem)
{
	VECTOR(u64) words = { 0 };
	bool ok;

	vector_sort(&new_facts, by_value);
	*vector_add(&words) = maker_stamp();
	vector_for_each(fact, &new_facts)
		*vector_add(&words) = *fact;
	ok = store_write(directory, STAMPS_NAME, words.items, words.count * sizeof(u64), &only_us, problem);
	free(words.items);
	return ok;
}

void free_facts(void)
{
	free(old_facts.items);
	free(new_facts.items);
}
