// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: cached [FILE...]
 * What a miss puts into the rule cache, against the decoder, at each address in and around the
 * functions of each FILE's table, or else of this program's.  A FILE can be a stored table.
 */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "check.h"
#include "cache/cache.h"
#include "entries.h"

struct tally {
	size_t rules, gaps, given_up, wrong, wrong_rows;
};

static struct sframe_cache cache;

static struct sframe_copy *copy_of(const void *bytes, size_t size)
{
	struct sframe_copy *copy = calloc(1, sizeof(*copy) + size);

	require(copy && sframe_open_bytes(&copy->table, memcpy(copy->bytes, bytes, size), size) == SFRAME_OK);
	copy->size = size;
	return copy;
}

static struct sframe_copy *read_table(const char *path)
{
	int file = open(path, O_RDONLY);
	const Elf64_Ehdr *header;
	const Elf64_Phdr *segment;
	struct stat status;

	require(!fstat(file, &status));
	header = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	require(header != MAP_FAILED);
	if (memcmp(header, ELFMAG, SELFMAG))
		return copy_of(header, status.st_size);
	segment = (const Elf64_Phdr *)((const u8 *)header + header->e_phoff);
	for (int left = header->e_phnum; segment->p_type != PT_GNU_SFRAME; segment++)
		require(--left);
	return copy_of((const u8 *)header + segment->p_offset, segment->p_filesz);
}

static bool is_saved_at(const struct sframe_location *saved, const struct sframe_rule *rule, s32 offset)
{
	if (rule->cfa.deref)
		return saved->base == SFRAME_FROM_REG && saved->reg == SFRAME_ARCH_FP && saved->deref && saved->offset == offset;
	return saved->base == SFRAME_FROM_CFA && saved->deref && rule->cfa.offset + saved->offset == offset;
}

static bool decoder_gives(const struct sframe_table *table, s64 pc, const struct sframe_cached_rule *cached)
{
	bool is_from_sp = cached->kind == SFRAME_BY_SP || cached->kind == SFRAME_BY_LINK;
	struct sframe_rule rule;
	enum sframe_status status = sframe_lookup(table, pc, &rule);

	if (cached->kind == SFRAME_NO_RULE || cached->kind == SFRAME_NO_CALLER)
		return status == (cached->kind == SFRAME_NO_RULE ? SFRAME_NO_ENTRY : SFRAME_OUTERMOST);
	return status == SFRAME_OK && !rule.signal && rule.cfa.reg == (is_from_sp ? SFRAME_ARCH_SP : SFRAME_ARCH_FP) &&
	       rule.cfa.deref == (cached->kind == SFRAME_BY_SLOTS) &&
	       rule.cfa.offset == cached->sp_offset + SFRAME_ARCH_SP_BIAS &&
	       (cached->kind == SFRAME_BY_LINK ? rule.ra.base == SFRAME_UNCHANGED :
						 is_saved_at(&rule.ra, &rule, cached->ra_offset)) &&
	       (cached->saves_fp ? is_saved_at(&rule.fp, &rule, cached->fp_offset) : rule.fp.base == SFRAME_UNCHANGED);
}

/* TABLE is the same as COPY's, but is read in place. */
static void judge(const struct sframe_copy *copy, const struct sframe_table *table, s64 pc, struct tally *tally)
{
	const struct sframe_cached_region region = { .id = 1, .copy = copy };
	const struct sframe_cached_rule *rule = sframe_cache_rule(&cache, &region, pc, true, table->memory);
	u64 size = sframe_row_slot(&cache, region.id, pc)->size;

	require(rule);
	if (rule->kind == SFRAME_UNUSUAL) {
		tally->given_up++;
		return;
	}
	++*(rule->kind == SFRAME_NO_RULE ? &tally->gaps : &tally->rules);
	tally->wrong += !decoder_gives(table, pc, rule);
	tally->wrong_rows += pc - rule->offset >= size || !decoder_gives(table, rule->offset, rule) ||
			     !decoder_gives(table, rule->offset + size - 1, rule);
}

static void judge_file(const char *path)
{
	struct sframe_copy *copy = read_table(path);
	struct sframe_memory memory = { .bytes = copy->bytes, .size = copy->size };
	struct sframe_table table;
	struct tally tally = { 0 };
	u64 start;
	u32 size;

	require(sframe_open(&table, &memory, 0, copy->size) == SFRAME_OK);
	for (u32 nr = 0; sframe_entry_bounds(&table, nr, &start, &size); nr++)
		for (u32 offset = 0; offset < size + 2; offset++)
			judge(copy, &table, start - 1 + offset, &tally);
	for (u64 offset = 0; table.version == PAGED_VERSION && offset < table.nr_pages * PAGED_PAGE_SIZE + 2; offset++)
		judge(copy, &table, table.first_page - 1 + offset, &tally);
	free(copy);

	printf("%s: %zu rules, %zu gaps, %zu left to the full step\n", path, tally.rules, tally.gaps, tally.given_up);
	check(tally.gaps && tally.rules > 2 * tally.given_up, "the cache serves most addresses");
	check_equal(tally.wrong, 0, "and gives what the decoder does");
	check_equal(tally.wrong_rows, 0, "also at both ends of the row");
}

int main(int argc, char **argv)
{
	if (argc == 1)
		judge_file(argv[0]);
	for (int i = 1; i < argc; i++)
		judge_file(argv[i]);
	return checks_done();
}
