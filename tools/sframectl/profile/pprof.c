// SPDX-License-Identifier: GPL-3.0-or-later
/* pprof's profile.proto, compressed.  Each frame is one function at one location. */
#include <limits.h>
#include <zlib.h>

#include "profile/formats.h"
#include "util/allocate.h"
#include "util/printable.h"

/* The numbers of the fields. */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, TIME = 9, DURATION };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME };

enum { WIRE_NUMBER, WIRE_BYTES = 2 };

/* The window of 32 KB, with gzip's header. */
#define GZIP_WINDOW_BITS (15 + 16)

typedef VECTOR(u8) message;

struct encoder {
	message whole, part, inner;
	u64 nr_strings;
};

static void put_varint(message *to, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*vector_add(to) = value | 0x80;
	*vector_add(to) = value;
}

static void put_integer(message *to, unsigned int field, u64 value)
{
	put_varint(to, field << 3 | WIRE_NUMBER);
	put_varint(to, value);
}

static void put_bytes(message *to, unsigned int field, const void *bytes, size_t size)
{
	put_varint(to, field << 3 | WIRE_BYTES);
	put_varint(to, size);
	if (size)
		memcpy(vector_extend(to, size), bytes, size);
}

/* This empties PART. */
static void put_message(message *to, unsigned int field, message *part)
{
	put_bytes(to, field, part->items, part->count);
	part->count = 0;
}

/* Return its index in the table of strings. */
static u64 put_string(struct encoder *encoder, const char *text)
{
	put_bytes(&encoder->whole, STRING, text, strlen(text));
	return encoder->nr_strings++;
}

static void put_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
	put_integer(&encoder->part, TYPE_NAME, put_string(encoder, name));
	put_integer(&encoder->part, TYPE_UNIT, put_string(encoder, unit));
	put_message(&encoder->whole, SAMPLE_TYPE, &encoder->part);
}

static void put_mapping(struct encoder *encoder, const struct code_object *object)
{
	char *path = readable(object->path);

	put_integer(&encoder->part, MAPPING_ID, object->number);
	put_integer(&encoder->part, MAPPING_FILE, put_string(encoder, path));
	put_integer(&encoder->part, MAPPING_BUILD_ID, put_string(encoder, object->build_id ?: ""));
	put_integer(&encoder->part, MAPPING_HAS_FUNCTIONS, true);
	put_message(&encoder->whole, MAPPING, &encoder->part);
	free(path);
}

/* pprof takes the first for the program's. */
static void put_mappings(struct encoder *encoder, const struct profile *profile)
{
	bool *is_put = allocated(calloc(profile->recording->objects.list.count + 1, sizeof(*is_put)));

	for (u32 node = 1; node < profile->tree.nodes.count; node++) {
		const struct code_object *object = frame_of(profile, node)->object;

		if (object && !is_put[object->number])
			put_mapping(encoder, object);
		is_put[object ? object->number : 0] = true;
	}
	free(is_put);
}

static void put_frame(struct encoder *encoder, const struct frame *frame, u64 name)
{
	put_integer(&encoder->part, FUNCTION_ID, frame->number + 1);
	put_integer(&encoder->part, FUNCTION_NAME, name);
	put_message(&encoder->whole, FUNCTION, &encoder->part);

	put_integer(&encoder->inner, LINE_FUNCTION, frame->number + 1);
	put_integer(&encoder->part, LOCATION_ID, frame->number + 1);
	put_integer(&encoder->part, LOCATION_MAPPING, frame->object ? frame->object->number : 0);
	put_message(&encoder->part, LOCATION_LINE, &encoder->inner);
	put_message(&encoder->whole, LOCATION, &encoder->part);
}

/* The name of the process is a label, and no frame.  NAMES is the index of the first frame's name. */
static void put_sample(struct encoder *encoder, const struct profile *profile, u32 node, u64 label, u64 names)
{
	const struct node *nodes = profile->tree.nodes.items;
	const struct weight weight = profile->tree.weights.items[node];

	for (; nodes[node].parent; node = nodes[node].parent)
		put_varint(&encoder->inner, nodes[node].value + 1);
	put_message(&encoder->part, SAMPLE_LOCATIONS, &encoder->inner);
	put_integer(&encoder->part, SAMPLE_VALUES, weight.samples);
	put_integer(&encoder->part, SAMPLE_VALUES, weight.nanoseconds);
	put_integer(&encoder->inner, LABEL_KEY, label);
	put_integer(&encoder->inner, LABEL_TEXT, names + nodes[node].value);
	put_message(&encoder->part, SAMPLE_LABEL, &encoder->inner);
	put_message(&encoder->whole, SAMPLE, &encoder->part);
}

static void write_compressed(const message *whole, FILE *file)
{
	z_stream stream = { .next_in = whole->items, .avail_in = whole->count };
	u8 buffer[1 << 16];

	allocated(whole->count <= UINT_MAX &&
		  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK ?
		  &stream : NULL);
	for (int result = Z_OK; result == Z_OK;) {
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		result = deflate(&stream, Z_FINISH);
		fwrite(buffer, 1, sizeof(buffer) - stream.avail_out, file);
	}
	deflateEnd(&stream);
}

void write_pprof(const struct profile *profile, FILE *file)
{
	const struct recording *recording = profile->recording;
	struct encoder encoder = { 0 };
	u64 label, names;

	put_string(&encoder, "");
	put_sample_type(&encoder, recording->is_of_waits ? "waits" : "samples", "count");
	put_sample_type(&encoder, recording->is_of_waits ? "off_cpu" : "cpu", "nanoseconds");
	put_integer(&encoder.whole, TIME, recording->start_time);
	put_integer(&encoder.whole, DURATION, recording->duration);
	put_mappings(&encoder, profile);

	label = put_string(&encoder, "process");
	names = encoder.nr_strings;
	vector_for_each(frame, &profile->frames)
		put_frame(&encoder, *frame, put_string(&encoder, (*frame)->name));
	for (u32 node = 1; node < profile->tree.nodes.count; node++)
		if (profile->tree.weights.items[node].samples)
			put_sample(&encoder, profile, node, label, names);

	write_compressed(&encoder.whole, file);
	free(encoder.whole.items);
	free(encoder.part.items);
	free(encoder.inner.items);
}
