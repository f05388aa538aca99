// SPDX-License-Identifier: GPL-3.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "commands/sources.h"

static const struct {
	const char *key, *name;
} names[NR_SOURCES] = {
	[SOURCE_CFI] = { "cfi", "CFI" },
	[SOURCE_INSTRUCTIONS] = { "instructions", "instructions" },
	[SOURCE_GO] = { "go", "Go" },
};

const char *source_key(enum rule_source source)
{
	return names[source].key;
}

static void print_sources(FILE *text, const struct sources *sources)
{
	fputs("  bytes of text by source:", text);
	for (size_t i = 0; i < NR_SOURCES; i++)
		fprintf(text, " %" PRIu64 " %s,", sources->bytes[i], names[i].name);
	fprintf(text, " %" PRIu64 " none\n", sources->none);
}

void report_sources(FILE *text, json_object *record, const struct sources *sources)
{
	if (text)
		print_sources(text, sources);
	if (!record)
		return;
	record = json_set(record, "source_bytes", json_record());
	for (size_t i = 0; i < NR_SOURCES; i++)
		json_set_number(record, names[i].key, sources->bytes[i]);
	json_set_number(record, "none", sources->none);
}
