// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Each record ends in a NUL.  The first names the maker, and the others are
 * KIND CAUSE STAMP NAME ADDRESS FRAMES-HASH TABLE-HASH MERIT PATH.
 *
 * From another maker's list, only the paths are taken, and which are UNREADABLE.
 * So the other fields can change freely, as long as a record's first slash begins
 * its path.  That is true of the lists of version 0.1 too, which name no maker.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/sources.h"
#include "store/stamp.h"
#include "util/allocate.h"

_Static_assert(sframe_name_size == 138, "the width in parse_fields()");

static char *maker_record(void)
{
	return format_string("made by %016" PRIx64, maker_stamp());
}

static bool parse_fields(struct source *source, const char *record)
{
	unsigned int cause;

	if (sscanf(record, "%c %u %" SCNx64 " %137[-0-9a-f] %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64,
		   &source->kind, &cause, &source->stamp, source->name, &source->address,
		   &source->frames_hash, &source->table_hash, &source->merit) != 8 || cause >= NR_OMISSIONS)
		return false;
	source->cause = cause;
	return wants_table(source) || source->kind == NEEDS_NONE || source->kind == LEFT_OUT ||
	       source->kind == UNREADABLE;
}

bool read_sources(source_list *sources, const char *directory, struct problem *problem)
{
	char *records, *maker;
	bool is_ours;
	size_t size;

	if (!store_read_list(directory, SOURCES_NAME, &records, &size, problem))
		return false;
	maker = maker_record();
	is_ours = size && !strcmp(records, maker);

	for (size_t at = 0; at < size; at += strlen(records + at) + 1) {
		const char *path = strchr(records + at, '/');
		struct source source;

		if (!path)
			continue;
		if (!is_ours || !parse_fields(&source, records + at))
			source = (struct source){ .kind = records[at] == UNREADABLE ? UNREADABLE : OUTDATED };
		source.path = allocated(strdup(path));
		*vector_add(sources) = source;
	}
	free(maker);
	free(records);
	return true;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct source *)a)->path, ((const struct source *)b)->path);
}

void sort_sources(source_list *sources)
{
	size_t count = 0;

	vector_sort(sources, by_path);
	vector_for_each(source, sources) {
		if (count && !by_path(source, &sources->items[count - 1]))
			free(source->path);
		else
			sources->items[count++] = *source;
	}
	sources->count = count;
}

const struct source *find_source(const source_list *sorted, const char *path)
{
	const struct source key = { .path = (char *)path };

	return sorted->count ? bsearch(&key, sorted->items, sorted->count, sizeof(key), by_path) : NULL;
}

bool write_sources(const source_list *sources, const char *directory, struct problem *problem)
{
	char *records, *maker = maker_record();
	size_t size;
	FILE *stream = allocated(open_memstream(&records, &size));
	bool ok;

	fprintf(stream, "%s%c", maker, '\0');
	vector_for_each(source, sources)
		fprintf(stream, "%c %u %" PRIx64 " %s %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %s%c",
			source->kind, source->cause, source->stamp, wants_table(source) ? source->name : "-",
			source->address, source->frames_hash, source->table_hash, source->merit, source->path, '\0');
	allocated(ferror(stream) | fclose(stream) ? NULL : records);

	/* It names files in directories that others may not read. */
	ok = store_write(directory, SOURCES_NAME, records, size, &only_us, problem);
	free(records);
	free(maker);
	return ok;
}

void free_sources(source_list *sources)
{
	vector_for_each(source, sources)
		free(source->path);
	free(sources->items);
}
