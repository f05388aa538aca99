// SPDX-License-Identifier: GPL-3.0-or-later
/* The conditions here are those of elf/dl-sframe-store.c. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "store/key.h"
#include "store/omissions.h"
#include "store/store.h"
#include "store/stored.h"
#include "util/allocate.h"
#include "util/root.h"

/* No table has more bytes for each byte that its object takes in memory. */
#define GREATEST_RATIO 32

static bool is_plausible(const struct object *object, const struct stat *status)
{
	u64 start = UINT64_MAX, end = 0;

	vector_for_each(segment, &object->segments) {
		if (segment->p_type == PT_LOAD) {
			start = MIN(start, segment->p_vaddr);
			end = MAX(end, segment->p_vaddr + segment->p_memsz);
		}
	}
	return S_ISREG(status->st_mode) && status->st_size > 0 && status->st_size <= UINT32_MAX &&
	       (u64)status->st_size / GREATEST_RATIO <= end - start;
}

static bool read_table(struct stored_table *table, const struct object *object, u64 address)
{
	struct stat status;
	FILE *file;
	u8 *bytes;

	if (lstat(table->path, &status) || !is_plausible(object, &status))
		return false;
	file = fopen(table->path, "re");
	if (!file)
		return false;

	bytes = allocated(malloc(status.st_size));
	table->memory = (struct sframe_memory){
		.bytes = bytes, .addr = address, .size = fread(bytes, 1, status.st_size, file),
	};
	fclose(file);
	return true;
}

static bool filter_has(const struct sframe_store_index *index, u64 address, bool second)
{
	unsigned int bit = sframe_filter_bit(address, second);

	return index->filter[bit / 8] & 1 << bit % 8;
}

/* An object with a table of its own is looked for only if it passes the index's filter. */
static bool index_admits(const char *directory, const struct object *object, u64 address)
{
	const GElf_Phdr *own = find_segment(object, PT_GNU_SFRAME);
	size_t size;
	struct sframe_store_index *index = (void *)store_read(directory, SFRAME_STORE_INDEX, &size);
	bool admits = index && size >= sizeof(*index) &&
		      !memcmp(index->magic, SFRAME_STORE_MAGIC, sizeof(index->magic));

	if (admits && own && own->p_memsz && loaded_bytes(object, own->p_vaddr, 1))
		admits = filter_has(index, address, false) && filter_has(index, address, true);
	free(index);
	return admits;
}

bool stored_table_find(struct stored_table *table, const char *root, const struct object *object)
{
	char *directory = resolve_in_root(root, SFRAME_STORE_DIRECTORY), name[sframe_name_size];
	struct sframe_key key;
	bool found = false;

	*table = (struct stored_table){ 0 };
	if (directory && is_for_our_loader(object) && store_key(&key, object) &&
	    index_admits(directory, object, sframe_key_address(&key))) {
		sframe_key_name(&key, name);
		table->path = format_string("%s/%s", directory, name);
		found = read_table(table, object, sframe_key_address(&key));
	}
	free(directory);
	return found;
}

void stored_table_free(struct stored_table *table)
{
	free(table->path);
	free((void *)table->memory.bytes);
}
