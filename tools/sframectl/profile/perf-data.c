// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <sys/sendfile.h>

#include "profile/perf-data.h"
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

void begin_perf_data(struct perf_data *data, FILE *records)
{
	*data = (struct perf_data){ .records = records };
	rewind(records);
}

void clear_perf_data(struct perf_data *data)
{
	vector_for_each(record, &data->attrs)
		free(record->items);
	free(data->attrs.items);
	for (size_t i = 0; i < NR_FEATURES; i++)
		free(data->features[i].items);
	begin_perf_data(data, data->records);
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
		data->error = data->error ?: fwrite(event->header, event->header->size, 1, data->records) ? 0 : errno;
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
static void write_features(struct perf_data *data, struct file_header *header, FILE *file)
{
	u64 offset = ftell(file);

	for (size_t i = 0; i < NR_FEATURES; i++)
		offset += data->features[i].count ? sizeof(struct section) : 0;
	for (size_t i = 0; i < NR_FEATURES; offset += data->features[i++].count) {
		if (data->features[i].count) {
			header->features[i / 64] |= 1ULL << i % 64;
			write_section(file, &(struct section){ offset, data->features[i].count }, sizeof(struct section));
		}
	}
	for (size_t i = 0; i < NR_FEATURES; i++)
		if (data->features[i].count)
			write_section(file, data->features[i].items, data->features[i].count);
}

static void write_attrs(struct perf_data *data, struct file_header *header, FILE *file)
{
	byte_list entries = { 0 };

	vector_for_each(record, &data->attrs) {
		const size_t size = min((size_t)((const struct perf_event_attr *)record->items)->size, record->count);
		const struct section ids = write_section(file, record->items + size, record->count - size);

		keep_bytes(&entries, record->items, size);
		keep_bytes(&entries, &ids, sizeof(ids));
		header->attr_size = size + sizeof(ids);
	}
	if (entries.count)
		header->attrs = write_section(file, entries.items, entries.count);
	free(entries.items);
}

bool write_perf_data(struct perf_data *data, FILE *file)
{
	struct file_header header = { MAGIC, sizeof(header), .data = { sizeof(header), ftell(data->records) } };

	if (data->error)
		errno = data->error;
	if (data->error || fflush(data->records) || fseek(file, sizeof(header), SEEK_SET))
		return false;
	for (off_t at = 0; (u64)at < header.data.size;)
		if (sendfile(fileno(file), fileno(data->records), &at, header.data.size - at) <= 0)
			return false;
	fseek(file, header.data.offset + header.data.size, SEEK_SET);
	write_features(data, &header, file);
	write_attrs(data, &header, file);
	fseek(file, 0, SEEK_SET);
	write_section(file, &header, sizeof(header));
	return true;
}
