// SPDX-License-Identifier: GPL-3.0-or-later
#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "store/search.h"
#include "store/store.h"
#include "util/allocate.h"
#include "util/root.h"

/* ld.so.cache has a header and entries, whose strings are at offsets from that header. */
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
enum { CACHE_COUNT_AT = 20, CACHE_HEADER_SIZE = 48, ENTRY_NAME_AT = 4, ENTRY_PATH_AT = 8, ENTRY_SIZE = 24 };

void begin_search(struct search *search, const char *root, const struct object *program)
{
	char *path = resolve_in_root(root, "/etc/ld.so.cache");

	*search = (struct search){ .root = root, .program = program };
	search->cache = path ? store_read("", path, &search->cache_size) : NULL;
	free(path);
}

void end_search(struct search *search)
{
	free(search->cache);
}

static const char *machine_name(const struct search *search)
{
	unsigned int machine = search->program->header.e_machine;

	return machine == EM_X86_64 ? "x86_64" : machine == EM_AARCH64 ? "aarch64" : "s390x";
}

/* Debian has a directory for each architecture, and most others have lib64. */
static char *library_directory(const struct search *search)
{
	char *name = format_string("lib/%s-linux-gnu", machine_name(search));
	char *path = format_string("%s/usr/%s", search->root, name);

	if (access(path, F_OK))
		strcpy(name, "lib64");
	free(path);
	return name;
}

/* The length of $NAME or ${NAME} at TEXT, or 0. */
static size_t token_length(const char *text, const char *name)
{
	size_t length = strlen(name);

	if (text[0] != '$')
		return 0;
	if (text[1] == '{')
		return !strncmp(text + 2, name, length) && text[2 + length] == '}' ? length + 3 : 0;
	if (strncmp(text + 1, name, length))
		return 0;
	return isalnum((unsigned char)text[1 + length]) || text[1 + length] == '_' ? 0 : length + 1;
}

static char *expand_tokens(const struct search *search, const char *text, const char *origin)
{
	char *library = library_directory(search), *expanded;
	const char *const tokens[][2] = {
		{ "ORIGIN", origin }, { "LIB", library }, { "PLATFORM", machine_name(search) },
	};
	size_t size;
	FILE *stream = allocated(open_memstream(&expanded, &size));

	while (*text) {
		size_t i = 0, length = 0;

		while (i < ARRAY_SIZE(tokens) && !(length = token_length(text, tokens[i][0])))
			i++;
		if (length)
			fputs(tokens[i][1], stream);
		else
			fputc(*text, stream);
		text += length ?: 1;
	}
	allocated(ferror(stream) | fclose(stream) ? NULL : expanded);
	free(library);
	return expanded;
}

/* Takes PATH over.  A relative one depends on where the program is started. */
static bool try_file(const struct search *search, char *path, path_list *found)
{
	char *resolved = path[0] == '/' ? resolve_in_root(search->root, path) : NULL;
	struct problem ignored = { 0 };
	bool fits = false;

	if (resolved) {
		struct object object;

		fits = object_open(&object, resolved, &ignored) && object.abi_id == search->program->abi_id;
		object_close(&object);
	}
	if (fits)
		*vector_add(found) = path;
	else
		free(path);
	free(resolved);
	return fits;
}

static bool search_directory(const struct search *search, const char *directory, const char *name,
			     path_list *found)
{
	char *levels = format_string("%s/glibc-hwcaps", directory), *resolved = resolve_in_root(search->root, levels);
	DIR *listing = resolved ? opendir(resolved) : NULL;
	const struct dirent *level;

	while (listing && (level = readdir(listing)))
		if (level->d_name[0] != '.')
			try_file(search, format_string("%s/%s/%s", levels, level->d_name, name), found);
	if (listing)
		closedir(listing);
	free(resolved);
	free(levels);
	return try_file(search, format_string("%s/%s", directory, name), found);
}

bool search_path(const struct search *search, const char *path, const char *origin, path_list *found)
{
	return try_file(search, expand_tokens(search, path, origin), found);
}

bool search_directories(const struct search *search, const char *directories, const char *origin,
			const char *name, path_list *found)
{
	char *list = allocated(strdup(directories ?: "")), *rest = list;
	bool is_found = false;

	for (const char *next; !is_found && (next = strsep(&rest, ":"));) {
		char *directory = expand_tokens(search, next, origin);

		is_found = directory[0] == '/' && search_directory(search, directory, name, found);
		free(directory);
	}
	free(list);
	return is_found;
}

static bool search_cache(const struct search *search, const char *name, path_list *found)
{
	const struct sframe_abi *abi = search->program->abi;
	const char *header = search->cache ?
			     memmem(search->cache, search->cache_size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
	size_t size = header ? search->cache + search->cache_size - header : 0;
	u64 count = size < CACHE_HEADER_SIZE ? 0 : sframe_load(abi, (const u8 *)header + CACHE_COUNT_AT, 4);
	bool is_found = false;

	for (size_t at = CACHE_HEADER_SIZE; count-- && at + ENTRY_SIZE <= size; at += ENTRY_SIZE) {
		u64 key = sframe_load(abi, (const u8 *)header + at + ENTRY_NAME_AT, 4);
		u64 path = sframe_load(abi, (const u8 *)header + at + ENTRY_PATH_AT, 4);

		if (key < size && path < size && !strcmp(header + key, name))
			is_found |= try_file(search, allocated(strdup(header + path)), found);
	}
	return is_found;
}

bool search_system(const struct search *search, const char *name, path_list *found)
{
	return search_cache(search, name, found) ||
	       search_directories(search, "/$LIB:/usr/$LIB:/lib:/usr/lib", "", name, found);
}
