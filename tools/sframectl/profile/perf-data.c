// SPDX-License-Identifier: GPL-3.0-or-later
#include <sys/mman.h>

#include "profile/perf-data.h"
#include "profile/recording.h"
#include "util/allocate.h"

/* "PERFILE2", in the writer's byte order. */
#define MAGIC 0x32454c4946524550

struct section {
	u64 offset, size;
};

struct file_header {
	u64 magic, size, attr_size;
	struct section attrs, data, unused;
	u64 features[NR_FEATURES / 64];
};

void begin_perf_data(struct perf_data *data, FILE *file)
{
	*data = (struct perf_data){ .file = file };
	fseek(file, sizeof(struct file_header), SEEK_SET);
}

static void keep_bytes(byte_list *list, const void *bytes, size_t size)
{
	if (size)
		memcpy(vector_extend(list, size), bytes, size);
}

/* An attribute's record goes on with the ids of its events, and a feature's begins with its number. */
void copy_event(struct perf_data *data, const struct event *event)
{
	const u64 *words = event->body;

	if (event->header->type == RECORD_ATTR)
		keep_bytes(memset(vector_add(&data->attrs), 0, sizeof(byte_list)), words, event->size);
	else if (event->header->type != RECORD_FEATURE)
		fwrite(event->header, event->header->size, 1, data->file);
	else if (event->size > sizeof(*words) && *words < NR_FEATURES)
		keep_bytes(&data->features[*words], words + 1, event->size - sizeof(*words));
}

static struct section write_section(FILE *file, const void *bytes, size_t size)
{
	const struct section section = { ftell(file), size };

	fwrite(bytes, size, 1, file);
	return section;
}

/* The list of their sections has to follow the records at once. */
static void write_features(struct perf_data *data, struct file_header *header)
{
	u64 offset = ftell(data->file);

	for (size_t i = 0; i < NR_FEATURES; i++)
		offset += data->features[i].count ? sizeof(struct section) : 0;
	for (size_t i = 0; i < NR_FEATURES; offset += data->features[i++].count) {
		if (data->features[i].count) {
			header->features[i / 64] |= 1ULL << i % 64;
			write_section(data->file, &(struct section){ offset, data->features[i].count }, sizeof(struct section));
		}
	}
	for (size_t i = 0; i < NR_FEATURES; free(data->features[i++].items))
		if (data->features[i].count)
			write_section(data->file, data->features[i].items, data->features[i].count);
}

static void write_attrs(struct perf_data *data, struct file_header *header)
{
	byte_list entries = { 0 };

	vector_for_each(record, &data->attrs) {
		const size_t size = min((size_t)((const struct perf_event_attr *)record->items)->size, record->count);
		const struct section ids = write_section(data->file, record->items + size, record->count - size);

		keep_bytes(&entries, record->items, size);
		keep_bytes(&entries, &ids, sizeof(ids));
		header->attr_size = size + sizeof(ids);
		free(record->items);
	}
	if (entries.count)
		header->attrs = write_section(data->file, entries.items, entries.count);
	free(entries.items);
	free(data->attrs.items);
}

void end_perf_data(struct perf_data *data)
{
	struct file_header header = { MAGIC, sizeof(header), .data = { sizeof(header), ftell(data->file) - sizeof(header) } };

	write_features(data, &header);
	write_attrs(data, &header);
	fseek(data->file, 0, SEEK_SET);
	write_section(data->file, &header, sizeof(header));
}

static bool has_words(const struct event *sample)
{
	for (size_t i = 0; i < sample->chain_length; i++)
		if (is_name_word(sample->chain[i]))
			return true;
	return false;
}

bool map_names_if_any(struct perf_data *data, const struct stream *stream, const struct event *sample)
{
	const struct mmap2_body body = {
		sample->pid, sample->thread, STACKTRACE_FIRST_NAME, STACKTRACE_FIRST_NAME,
		.protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE,
	};
	const char path[8] = "//anon";
	u64 id[MAX_ID_FIELDS];
	const size_t id_size = copy_id(stream, sample, id);
	const struct perf_event_header header = {
		PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, sizeof(header) + sizeof(body) + sizeof(path) + id_size
	};

	if (!has_words(sample))
		return false;
	fwrite(&header, sizeof(header), 1, data->file);
	fwrite(&body, sizeof(body), 1, data->file);
	fwrite(path, sizeof(path), 1, data->file);
	fwrite(id, id_size, 1, data->file);
	return true;
}
