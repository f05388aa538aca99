/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Shorthand for building json-c documents.  Strings must be valid UTF-8. */
#ifndef COMMANDS_JSON_H
#define COMMANDS_JSON_H

#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>

#include "util/allocate.h"

static inline json_object *json_record(void)
{
	return allocated(json_object_new_object());
}

static inline json_object *json_set(json_object *record, const char *key, json_object *value)
{
	return allocated(json_object_object_add(record, key, allocated(value)) ? NULL : value);
}

static inline json_object *json_append(json_object *array, json_object *value)
{
	return allocated(json_object_array_add(array, value) ? NULL : value);
}

static inline json_object *json_add_array(json_object *record, const char *key)
{
	return json_set(record, key, json_object_new_array());
}

static inline void json_set_string(json_object *record, const char *key, const char *value)
{
	json_set(record, key, json_object_new_string(value));
}

static inline void json_set_number(json_object *record, const char *key, uint64_t value)
{
	json_set(record, key, json_object_new_uint64(value));
}

/* As a string: many readers keep only 53 bits of a number. */
static inline void json_set_address(json_object *record, const char *key, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, value);
	json_set_string(record, key, text);
}

static inline void json_print(json_object *document)
{
	puts(allocated((void *)json_object_to_json_string_ext(
		document, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
			  JSON_C_TO_STRING_NOSLASHESCAPE)));
}

#endif
