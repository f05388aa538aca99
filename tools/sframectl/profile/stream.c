// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * perf empties one processor's buffer after another, and then marks the end of a round.  No
 * later record is older than the latest of the round before, so up to that time all are in.
 */
#include <unistd.h>

#include "profile/stream.h"
#include "util/allocate.h"

#define READ_SIZE (1 << 20)
#define PIPE_HEADER_SIZE 16
#define FEATURE_VERSION 5

/* The fields of 8 bytes each that come before a sample's chain, and at the end of other records. */
#define BEFORE_PID (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)
#define ID_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
		   PERF_SAMPLE_IDENTIFIER)
#define BEFORE_CHAIN (BEFORE_PID | ID_FIELDS | PERF_SAMPLE_PERIOD)
#define NEEDED_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN)

static size_t count_fields(const struct stream *stream, u64 fields)
{
	return __builtin_popcountll(stream->sample_type & fields);
}

/* Return false if the record is too short. */
static bool decode(const struct stream *stream, const struct perf_event_header *header, struct event *event)
{
	const u64 *words = (const u64 *)(header + 1), *id;
	const size_t size = header->size - sizeof(*header), nr_words = size / sizeof(u64);
	const bool is_sample = header->type == PERF_RECORD_SAMPLE;
	const size_t nr_fields = count_fields(stream, is_sample ? BEFORE_CHAIN : ID_FIELDS);

	*event = (struct event){ header, words, .size = size };
	if (header->type >= FIRST_TOOL_RECORD)
		return true;
	if (!stream->sample_type || nr_words < nr_fields + is_sample)
		return false;
	id = words + (is_sample ? count_fields(stream, BEFORE_PID) : nr_words - nr_fields);
	event->pid = ((const u32 *)id)[0];
	event->thread = ((const u32 *)id)[1];
	event->time = id[1];
	if (!is_sample) {
		event->size -= nr_fields * sizeof(u64);
		return true;
	}
	event->period = stream->sample_type & PERF_SAMPLE_PERIOD ? words[nr_fields - 1] : 0;
	event->chain = words + nr_fields + 1;
	event->chain_length = words[nr_fields];
	return event->chain_length < nr_words - nr_fields;
}

size_t copy_id(const struct stream *stream, const struct event *sample, u64 id[MAX_ID_FIELDS])
{
	const u64 *words = sample->body, *first = words + count_fields(stream, BEFORE_PID);
	const size_t count = count_fields(stream, ID_FIELDS & ~PERF_SAMPLE_IDENTIFIER);

	memcpy(id, first, count * sizeof(*id));
	id[count] = words[0];
	return count_fields(stream, ID_FIELDS) * sizeof(*id);
}

static void visit_until(struct stream *stream, u64 time)
{
	size_t nr_visited = 0, nr_left, lowest = stream->nr_parsed;
	struct event event;

	vector_sort_by_address(&stream->queue);
	for (; nr_visited < stream->queue.count && stream->queue.items[nr_visited].time <= time; nr_visited++)
		if (decode(stream, (const void *)(stream->bytes.items + stream->queue.items[nr_visited].at), &event))
			stream->visit(&event, stream->context);

	nr_left = stream->queue.count - nr_visited;
	for (size_t i = 0; i < nr_left; i++)
		lowest = min(lowest, stream->queue.items[nr_visited + i].at);
	for (size_t i = 0; i < nr_left; i++) {
		stream->queue.items[i] = stream->queue.items[nr_visited + i];
		stream->queue.items[i].at -= lowest;
	}
	stream->queue.count = nr_left;
	stream->nr_parsed -= lowest;
	stream->bytes.count -= lowest;
	memmove(stream->bytes.items, stream->bytes.items + lowest, stream->bytes.count);
}

/* The first event is the one that samples.  Any other only tells of mappings, and must do so in the same form. */
static bool take_attr(struct stream *stream, const struct event *event)
{
	struct perf_event_attr attr = { 0 };

	memcpy(&attr, event->body, min(event->size, sizeof(attr)));
	stream->sample_type = stream->sample_type ?: attr.sample_type;
	return event->size >= PERF_ATTR_SIZE_VER0 && attr.sample_id_all &&
	       !((attr.sample_type ^ stream->sample_type) & ID_FIELDS) &&
	       (stream->sample_type & (NEEDED_FIELDS | PERF_SAMPLE_ADDR | PERF_SAMPLE_READ)) == NEEDED_FIELDS;
}

/* An older one never says that it has begun.  The feature's number is followed by a length and a text. */
static bool is_too_old(const struct event *feature)
{
	const char *version = (const char *)feature->body + sizeof(u64) + sizeof(u32);

	return feature->size >= 2 * sizeof(u64) && *(const u64 *)feature->body == FEATURE_VERSION &&
	       version[0] < '6' && version[1] == '.';
}

/* perf's own records need not be a multiple of 8 bytes long, so each that is queued is moved into line. */
static bool take_record(struct stream *stream, size_t from, size_t size)
{
	struct perf_event_header *header = (void *)(stream->bytes.items + stream->nr_parsed);
	struct event event;

	if (from != stream->nr_parsed)
		memmove(header, stream->bytes.items + from, size);
	if (!decode(stream, header, &event) || (header->type == RECORD_ATTR && !take_attr(stream, &event)))
		return false;
	if (header->type >= FIRST_TOOL_RECORD && header->type != RECORD_FINISHED_ROUND) {
		stream->is_recording |= header->type == RECORD_FINISHED_INIT;
		stream->is_too_old |= header->type == RECORD_FEATURE && is_too_old(&event);
		stream->visit(&event, stream->context);
		return true;
	}

	/* What perf makes up for the processes that it finds has the time 0. */
	stream->latest = max(stream->latest, event.time);
	if (header->type == RECORD_FINISHED_ROUND) {
		event.time = stream->latest_of_last_round;
		stream->due = stream->latest_of_last_round;
		stream->latest_of_last_round = stream->latest;
	}
	*vector_add(&stream->queue) = (struct queued){ event.time, stream->nr_parsed };
	stream->nr_parsed += size;
	return size % sizeof(u64) == 0;
}

static bool parse(struct stream *stream)
{
	size_t at = stream->nr_parsed;
	struct perf_event_header header;
	bool ok = true;

	if (!stream->has_header && stream->bytes.count >= PIPE_HEADER_SIZE) {
		stream->has_header = true;
		at = PIPE_HEADER_SIZE;
	}
	for (; ok && stream->has_header && stream->bytes.count - at >= sizeof(header); at += header.size) {
		memcpy(&header, stream->bytes.items + at, sizeof(header));
		if (header.size > stream->bytes.count - at)
			break;
		ok = header.size >= sizeof(header) && take_record(stream, at, header.size);
	}
	memmove(stream->bytes.items + stream->nr_parsed, stream->bytes.items + at, stream->bytes.count - at);
	stream->bytes.count -= at - stream->nr_parsed;
	return ok;
}

enum stream_state read_stream(struct stream *stream, int fd, struct problem *problem)
{
	const u64 was_due = stream->due;
	const ssize_t size = read(fd, vector_extend(&stream->bytes, READ_SIZE), READ_SIZE);

	stream->bytes.count -= READ_SIZE - max(size, (ssize_t)0);
	if (size <= 0)
		return STREAM_HAS_ENDED;
	if (!parse(stream) || stream->is_too_old) {
		fail(problem, stream->is_too_old ? "this takes perf 6.0 or later" : "perf has written a record of an unknown form");
		return STREAM_IS_BAD;
	}
	if (stream->due != was_due)
		visit_until(stream, stream->due);
	return STREAM_GOES_ON;
}

void clear_stream(struct stream *stream)
{
	free(stream->bytes.items);
	free(stream->queue.items);
	*stream = (struct stream){ stream->visit, .context = stream->context };
}

void end_stream(struct stream *stream)
{
	if (stream->queue.count)
		visit_until(stream, UINT64_MAX);
	clear_stream(stream);
}
