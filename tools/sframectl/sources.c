// SPDX-License-Identifier: GPL-3.0-or-later
/* Each record is KIND STAMP NAME ADDRESS FRAMES-HASH TABLE-HASH PUBLIC PATH, and ends in a NUL. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "sources.h"

_Static_assert(sframe_name_size == 138, "the width in parse_record()");

u64 stamp_of(const struct stat *status)
{
	const u64 facts[] = {
		status->st_ino, status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
		status->st_ctim.tv_sec, status->st_ctim.tv_nsec,
	};

	return hash_bytes(SFRAME_HASH_START, facts, sizeof(facts));
}

static bool parse_record(struct source *source, const char *record)
{
	int path = 0, is_public;

	if (sscanf(record, "%c %" SCNx64 " %137[-0-9a-f] %" SCNx64 " %" SCNx64 " %" SCNx64 " %d %n", &source->kind,
		   &source->stamp, source->name, &source->address, &source->frames_hash,
		   &source->table_hash, &is_public, &path) != 7 || record[path] != '/')
		return false;
	source->is_public = is_public;
	source->path = allocated(strdup(record + path));
	return true;
}

void read_sources(source_list *sources, const char *directory)
{
	size_t size = 0;
	char *records = store_read(directory, SOURCES_NAME, &size);
	struct source source;

	for (size_t at = 0; at < size; at += strlen(records + at) + 1)
		if (parse_record(&source, records + at))
			*vector_add(sources) = source;
	free(records);
}

bool write_sources(const source_list *sources, const char *directory, struct problem *problem)
{
	char *records;
	size_t size;
	FILE *stream = allocated(open_memstream(&records, &size));
	bool ok;

	vector_for_each(source, sources)
		fprintf(stream, "%c %" PRIx64 " %s %" PRIx64 " %" PRIx64 " %" PRIx64 " %d %s%c", source->kind,
			source->stamp, source->kind == NEEDS_NONE ? "-" : source->name, source->address,
			source->frames_hash, source->table_hash, source->is_public, source->path, '\0');
	fclose(stream);

	/* It names files in directories that others may not read. */
	ok = store_write(directory, SOURCES_NAME, records, size, 0600, problem);
	free(records);
	return ok;
}

void free_sources(source_list *sources)
{
	vector_for_each(source, sources)
		free(source->path);
	free(sources->items);
}
