// SPDX-License-Identifier: GPL-3.0-or-later
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "elf/dynamic.h"
#include "store/omissions.h"
#include "store/key.h"
#include "util/allocate.h"
#include "util/printable.h"

#define MUSL_LOADER "/ld-musl-"

/* Printable. */
static path_list omitted[NR_OMISSIONS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool stands_alone(const struct object *object)
{
	return !find_segment(object, PT_INTERP) && !dynamic_value(object, DT_NEEDED);
}

/* Like a library, a static PIE has a dynamic section and no interpreter. */
bool is_static(const struct object *object)
{
	return !find_segment(object, PT_DYNAMIC) ||
	       (stands_alone(object) &&
		(object->header.e_type == ET_EXEC || dynamic_value(object, DT_FLAGS_1) & DF_1_PIE));
}

/* musl's C library is also its loader, and has the name of its own configuration file. */
static bool is_for_musl(const struct object *object)
{
	if (stands_alone(object))
		return memmem(object->bytes, object->size, "/etc" MUSL_LOADER, strlen("/etc" MUSL_LOADER));
	return strstr(interpreter_of(object) ?: "", MUSL_LOADER);
}

bool is_for_our_loader(const struct object *object)
{
	return !is_static(object) && !is_for_musl(object);
}

enum omission find_key_or_omission(struct sframe_key *key, const struct object *object)
{
	if (is_static(object)) {
		decline(object->problem, "a static program, which only 'sframectl add' or 'sframectl lend' can help");
		return OMIT_STATIC;
	}
	if (is_for_musl(object)) {
		decline(object->problem, "a file that musl loads, which only 'sframectl add' or 'sframectl lend' can help");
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

const path_list *omitted_files(enum omission cause)
{
	vector_sort(&omitted[cause], by_string);
	return &omitted[cause];
}

void free_omissions(void)
{
	for (enum omission cause = 0; cause < NR_OMISSIONS; cause++)
		free_paths(&omitted[cause]);
}
