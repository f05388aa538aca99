// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: quick [FILE...]
 * The short cut past the decoder, against the decoder, at each address in and around the
 * functions of each FILE's table, or else of this program's.  A FILE can be a stored table.
 */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "check.h"
#include "quick.h"

struct tally {
	size_t rules, gaps, given_up, wrong, wrong_rows;
};

static void open_table(struct sframe_resident_table *table, const char *path)
{
	int file = open(path, O_RDONLY);
	const Elf64_Ehdr *header;
	const Elf64_Phdr *segment;
	struct stat status;

	require(!fstat(file, &status));
	header = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	require(header != MAP_FAILED);
	if (memcmp(header, ELFMAG, SELFMAG)) {
		require(sframe_open_resident(table, (const u8 *)header, status.st_size));
	} else {
		segment = (const Elf64_Phdr *)((const u8 *)header + header->e_phoff);
		for (int left = header->e_phnum; segment->p_type != PT_GNU_SFRAME; segment++)
			require(--left);
		require(sframe_open_resident(table, (const u8 *)header + segment->p_offset, segment->p_filesz));
	}
	require(table->is_quick);
}

static bool decoder_gives(const struct sframe_resident_table *table, s64 pc, const struct sframe_cached_rule *quick)
{
	struct sframe_memory memory = { .budget = INT_MAX };
	struct sframe_cached_rule plain;
	struct sframe_rule rule;
	enum sframe_status status = sframe_look_up_resident(&memory, table, pc, &rule, NULL);

	if (status == SFRAME_NO_ENTRY)
		return quick->kind == SFRAME_NO_RULE;
	if (!sframe_condense_rule(&plain, status, &rule) || plain.kind != quick->kind)
		return false;
	return plain.kind == SFRAME_NO_CALLER ||
	       (plain.sp_offset == quick->sp_offset && plain.ra_offset == quick->ra_offset &&
		plain.saves_fp == quick->saves_fp && plain.fp_offset == quick->fp_offset);
}

static void judge(const struct sframe_resident_table *table, s64 pc, struct tally *tally)
{
	struct sframe_memory memory = { .budget = INT_MAX };
	struct sframe_cached_rule rule = { 0 };
	struct sframe_quick_row row;

	if (!sframe_decode_quickly(table, pc, &rule, &row, &memory)) {
		tally->given_up++;
		return;
	}
	++*(rule.kind == SFRAME_NO_RULE ? &tally->gaps : &tally->rules);
	tally->wrong += !decoder_gives(table, pc, &rule);
	tally->wrong_rows += !row.after || !decoder_gives(table, pc - row.before, &rule) ||
			     !decoder_gives(table, pc + row.after - 1, &rule);
}

static void judge_file(const char *path)
{
	struct sframe_resident_table table;
	struct sframe_memory memory;
	struct sframe_table header;
	struct tally tally = { 0 };
	u64 start;
	u32 size;

	open_table(&table, path);
	memory = (struct sframe_memory){ .bytes = table.bytes, .size = table.size };
	header = table.header;
	header.memory = &memory;
	for (u32 nr = 0; sframe_entry_bounds(&header, nr, &start, &size); nr++)
		for (u32 offset = 0; offset < size + 2; offset++)
			judge(&table, start - 1 + offset, &tally);
	for (u64 offset = 0; header.version == PAGED_VERSION && offset < header.nr_pages * PAGED_PAGE_SIZE + 2; offset++)
		judge(&table, header.first_page - 1 + offset, &tally);

	printf("%s: %zu rules, %zu gaps, %zu left to the decoder\n", path, tally.rules, tally.gaps, tally.given_up);
	check(tally.gaps && tally.rules > 2 * tally.given_up, "the short cut serves most addresses");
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
