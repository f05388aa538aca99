// SPDX-License-Identifier: GPL-3.0-or-later
#include <link.h>

#include "store/stamp.h"
#include "util/hash.h"

uint64_t stamp_of(const struct stat *status)
{
	const uint64_t fields[] = {
		status->st_ino, status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
		status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
	};

	return hash_bytes(SFRAME_HASH_START, fields, sizeof(fields));
}

/* The first object is the program.  sframectl.mk sees to it that its notes have a build id. */
static int hash_notes(struct dl_phdr_info *program, size_t size __attribute__((unused)), void *data)
{
	uint64_t *hash = data;

	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE)
			*hash = hash_bytes(*hash, (const void *)(program->dlpi_addr + segment->p_vaddr),
					   segment->p_filesz);
	}
	return 1;
}

uint64_t maker_stamp(void)
{
	uint64_t hash = SFRAME_HASH_START;

	dl_iterate_phdr(hash_notes, &hash);
	return hash;
}
