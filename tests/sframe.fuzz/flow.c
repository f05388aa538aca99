// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A libFuzzer target: the input is all the text of a library, for x86-64 and then for aarch64.
 * Whatever rules are derived from it, both forms of table must hold just those.
 */
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "table/table.h"

#define TEXT_ADDR 0x1000
#define TABLE_ADDR (1 << 30)

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void write_library(int fd, unsigned int machine, const u8 *text, size_t size)
{
	const struct {
		Elf64_Ehdr file;
		Elf64_Phdr text;
	} headers = {
		{
			{ ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			ET_DYN, machine, EV_CURRENT,
			.e_phoff = sizeof(Elf64_Ehdr), .e_ehsize = sizeof(Elf64_Ehdr),
			.e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 1,
		},
		{ PT_LOAD, PF_R | PF_X, TEXT_ADDR, TEXT_ADDR, TEXT_ADDR, size, size, TEXT_ADDR },
	};
	bool is_written = !ftruncate(fd, TEXT_ADDR + size) &&
			  pwrite(fd, &headers, sizeof(headers), 0) == sizeof(headers) &&
			  pwrite(fd, text, size, TEXT_ADDR) == (ssize_t)size;

	assert(is_written);
}

static void check_table(const struct unwind_info *info, enum table_form form)
{
	struct new_table table;
	struct audit audit;
	bool ok = encode_table(&table, info, NULL, form);
	u8 *bytes = malloc(table_size(&table));

	assert(ok && bytes);
	place_table(&table, TABLE_ADDR, bytes);
	ok = audit_table(&audit, info, &(struct sframe_memory){ bytes, TABLE_ADDR, table_size(&table) });
	assert(ok && audit_is_clean(&audit) && !audit.unchecked && audit.right == table.covered_bytes);
	audit_free(&audit);
	free_table(&table);
	free(bytes);
}

static void analyse(const char *path)
{
	struct problem problem = { 0 };
	struct unwind_info info;
	struct object object;
	bool is_open = object_open(&object, path, &problem);

	assert(is_open);
	if (unwind_info_read(&info, &object)) {
		check_table(&info, TABLE_PLAIN);
		check_table(&info, TABLE_PAGED);
	} else {
		assert(problem.not_for_us);
	}
	unwind_info_free(&info);
	object_close(&object);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static char path[32];
	static int fd;

	if (!*path) {
		fd = memfd_create("library", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		elf_version(EV_CURRENT);
	}
	if (size) {
		write_library(fd, EM_X86_64, data, size);
		analyse(path);
		write_library(fd, EM_AARCH64, data, size);
		analyse(path);
	}
	return 0;
}
