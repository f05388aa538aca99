// SPDX-License-Identifier: GPL-3.0-or-later
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "files.h"
#include "omissions.h"
#include "store.h"

#define MUSL_LOADER "/ld-musl-"

static const struct {
	const char *key, *text;
} causes[NR_OMISSIONS] = {
	[OMIT_NO_BUILD_ID] = { "no-build-id", "no build id of 8 to 64 bytes; use 'sframectl add'" },
	[OMIT_STATIC] = { "static", "linked statically; use 'sframectl add'" },
	[OMIT_MUSL] = { "musl", "loaded by musl; use 'sframectl add'" },
	[OMIT_NO_EH_FRAME] = { "no-eh-frame", "no .eh_frame to derive a table from" },
	[OMIT_ARCHITECTURE] = { "architecture", "32-bit, or for an architecture without SFrame" },
	[OMIT_INEXPRESSIBLE_ACCESS] = { "inexpressible-access", "no ACL can say just who can read the file" },
	[OMIT_REFUSED_ACCESS] = { "refused-access", "the store could not take the table's group or ACL" },
};

/* Printable. */
static VECTOR(char *) omitted[NR_OMISSIONS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Like a library, a static PIE has a dynamic section and no interpreter. */
static bool is_static(const struct object *object)
{
	const GElf_Phdr *dynamic = find_segment(object, PT_DYNAMIC);
	bool is_program = object->header.e_type == ET_EXEC;
	Elf_Data *entries;
	GElf_Dyn entry;

	if (!dynamic || find_segment(object, PT_INTERP))
		return !dynamic;
	entries = elf_getdata_rawchunk(object->elf, dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
	for (int i = 0; entries && gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == DT_NEEDED)
			return false;
		is_program |= entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE;
	}
	return is_program;
}

static bool is_for_musl(const struct object *object)
{
	const GElf_Phdr *interpreter = find_segment(object, PT_INTERP);

	return interpreter && interpreter->p_filesz &&
	       memmem(object->bytes + interpreter->p_offset, interpreter->p_filesz, MUSL_LOADER, strlen(MUSL_LOADER));
}

bool is_for_our_loader(const struct object *object)
{
	return !is_static(object) && !is_for_musl(object);
}

enum omission find_key_or_omission(struct sframe_key *key, const struct object *object)
{
	if (is_static(object)) {
		decline(object->problem, "a static program, which only 'sframectl add' can help");
		return OMIT_STATIC;
	}
	if (is_for_musl(object)) {
		decline(object->problem, "a program for musl's loader, which only 'sframectl add' can help");
		return OMIT_MUSL;
	}
	return store_key(key, object) ? NOT_OMITTED : OMIT_NO_BUILD_ID;
}

bool is_foreign_program(const struct object *object)
{
	Elf32_Ehdr header;
	unsigned int type;

	/* As far as the type, both classes have the same header. */
	if (object->abi || object->fd < 0 || pread(object->fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG))
		return false;
	type = header.e_ident[EI_DATA] == ELFDATA2MSB ? be16toh(header.e_type) : le16toh(header.e_type);
	return type == ET_EXEC || type == ET_DYN;
}

void note_omission(enum omission cause, const char *path)
{
	pthread_mutex_lock(&lock);
	*vector_add(&omitted[cause]) = printable(path);
	pthread_mutex_unlock(&lock);
}

static bool has_table(enum omission cause)
{
	return cause >= OMIT_INEXPRESSIBLE_ACCESS;
}

void print_omissions(bool names)
{
	bool any = false;

	for (enum omission cause = NOT_OMITTED + 1; cause < NR_OMISSIONS; cause++) {
		if (!omitted[cause].count)
			continue;
		any = true;
		printf("%zu files %s: %s\n", omitted[cause].count,
		       has_table(cause) ? "may have readers who cannot read their tables" : "left out",
		       causes[cause].text);
		vector_sort(&omitted[cause], by_string);
		for (size_t i = 0; names && i < omitted[cause].count; i++)
			printf("  %s\n", omitted[cause].items[i]);
	}
	if (any && !names)
		puts("--verbose names them");
}

void add_omissions(json_object *document)
{
	json_object *left_out = json_set(document, "left_out", json_record());
	json_object *restricted = json_set(document, "restricted", json_record());

	for (enum omission cause = NOT_OMITTED + 1; cause < NR_OMISSIONS; cause++) {
		json_object *record = json_set(has_table(cause) ? restricted : left_out, causes[cause].key,
					       json_record()), *files;

		json_set_number(record, "count", omitted[cause].count);
		files = json_add_array(record, "files");
		vector_sort(&omitted[cause], by_string);
		vector_for_each(name, &omitted[cause])
			json_append(files, json_object_new_string(*name));
	}
}

void free_omissions(void)
{
	for (enum omission cause = 0; cause < NR_OMISSIONS; cause++) {
		vector_for_each(name, &omitted[cause])
			free(*name);
		free(omitted[cause].items);
	}
}
