// SPDX-License-Identifier: GPL-3.0-or-later
#include "commands/left-out.h"
#include "store/omissions.h"

static const struct {
	const char *key, *text;
} causes[NR_OMISSIONS] = {
	[OMIT_NO_BUILD_ID] = { "no-build-id", "no build id of 8 to 64 bytes; use 'sframectl add'" },
	[OMIT_STATIC] = { "static", "linked statically; use 'sframectl add'" },
	[OMIT_MUSL] = { "musl", "loaded by musl; use 'sframectl add'" },
	[OMIT_NO_EH_FRAME] = { "no-eh-frame", "no .eh_frame, and nothing else to derive a table from" },
	[OMIT_ARCHITECTURE] = { "architecture", "32-bit, or for an architecture without SFrame" },
	[OMIT_INEXPRESSIBLE_ACCESS] = { "inexpressible-access", "no ACL can say just who can read the file" },
	[OMIT_REFUSED_ACCESS] = { "refused-access", "the store could not take the table's group or ACL" },
};

static bool has_table(enum omission cause)
{
	return cause >= OMIT_INEXPRESSIBLE_ACCESS;
}

void print_omissions(bool names)
{
	bool any = false;

	for (enum omission cause = NOT_OMITTED + 1; cause < NR_OMISSIONS; cause++) {
		const path_list *files = omitted_files(cause);

		if (!files->count)
			continue;
		any = true;
		printf("%zu files %s: %s\n", files->count,
		       has_table(cause) ? "may have readers who cannot read their tables" : "left out",
		       causes[cause].text);
		for (size_t i = 0; names && i < files->count; i++)
			printf("  %s\n", files->items[i]);
	}
	if (any && !names)
		puts("--verbose names them");
}

void add_omissions(json_object *document)
{
	json_object *left_out = json_set(document, "left_out", json_record());
	json_object *restricted = json_set(document, "restricted", json_record());

	for (enum omission cause = NOT_OMITTED + 1; cause < NR_OMISSIONS; cause++) {
		const path_list *paths = omitted_files(cause);
		json_object *record = json_set(has_table(cause) ? restricted : left_out, causes[cause].key,
					       json_record()), *files;

		json_set_number(record, "count", paths->count);
		files = json_add_array(record, "files");
		vector_for_each(name, paths)
			json_append(files, json_object_new_string(*name));
	}
}
