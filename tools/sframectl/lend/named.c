// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Nothing says which words of a command are programs, as in: perf record -- sh -c './a | b'.
 * So each word that leads to one counts.  A wrong guess costs only a table.
 */
#include <fcntl.h>
#include <search.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "elf/object.h"
#include "lend/named.h"
#include "lend/sandbox.h"
#include "store/needed.h"
#include "util/allocate.h"

/* What parts words in a shell's script, an option or a list of paths. */
#define SEPARATORS " \t\n\"'`;&|<>(){}=:,"

/* As in the kernel. */
#define INTERPRETER_LINE_SIZE 256

struct finder {
	path_list words;	/* Those that are yet to be looked at. */
	void *seen;		/* A tree of paths. */
};

static void add_words(struct finder *finder, const char *text)
{
	for (size_t length; *(text += strspn(text, SEPARATORS)); text += length) {
		length = strcspn(text, SEPARATORS);
		*vector_add(&finder->words) = allocated(strndup(text, length));
	}
}

static int by_path(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_new(struct finder *finder, const char *path)
{
	return *(const char **)allocated(tsearch(path, &finder->seen, by_path)) == path;
}

/* As a loader would, so that the table is kept under the same name. */
static void map_code(const struct object *object)
{
	vector_for_each(segment, &object->segments) {
		u64 before = segment->p_offset % getpagesize();

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    mmap(NULL, before + segment->p_filesz, PROT_READ | PROT_EXEC, MAP_PRIVATE, object->fd,
			 segment->p_offset - before) != MAP_FAILED)
			return;
	}
}

static void add_interpreter(struct finder *finder, int script)
{
	char line[INTERPRETER_LINE_SIZE + 1] = { 0 };

	if (pread(script, line, INTERPRETER_LINE_SIZE, 0) > 2 && line[0] == '#' && line[1] == '!') {
		line[strcspn(line, "\n")] = '\0';
		add_words(finder, line + 2);
	}
}

/* Return whether PATH, which stays allocated, is a program or a library that is new. */
static bool map_file(struct finder *finder, const char *path)
{
	struct problem ignored = { 0 };
	struct object object;
	bool is_elf;

	if (!path || !is_new(finder, path))
		return false;
	is_elf = object_open(&object, path, &ignored);
	if (is_elf)
		map_code(&object);
	else if (object.fd >= 0)
		add_interpreter(finder, object.fd);
	object_close(&object);
	return is_elf;
}

static bool is_executable(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

/* No other file is even opened: to read one such as trace_pipe has effects. */
static void map_with_libraries(struct finder *finder, const char *name)
{
	char *path = is_executable(name) || strstr(basename(name), ".so") ? realpath(name, NULL) : NULL;
	path_list libraries = { 0 };

	if (map_file(finder, path))
		find_all_needed(path, &libraries);
	vector_for_each(library, &libraries)
		map_file(finder, *library);
	free(libraries.items);
}

/* perf runs a name without a slash from PATH; gdb and valgrind, for example, take a file here too. */
static void map_word(struct finder *finder, const char *word)
{
	char *list = allocated(strdup(strchr(word, '/') ? "" : getenv("PATH") ?: "")), *rest = list;
	bool is_found = false;

	map_with_libraries(finder, word);
	for (const char *directory; !is_found && (directory = strsep(&rest, ":"));) {
		char *path = format_string("%s/%s", *directory ? directory : ".", word);

		is_found = is_executable(path);
		if (is_found)
			map_with_libraries(finder, path);
		free(path);
	}
	free(list);
}

void map_named_files_here(char *const *command)
{
	struct finder finder = { 0 };

	add_words(&finder, getenv("LD_PRELOAD") ?: "");
	for (; *command; command++) {
		map_word(&finder, *command);
		if (strpbrk(*command, SEPARATORS))
			add_words(&finder, *command);
	}
	while (finder.words.count) {
		char *word = finder.words.items[--finder.words.count];

		map_word(&finder, word);
		free(word);
	}
	free(finder.words.items);
}

/* Whatever fails here, the files get their tables when they run. */
int map_named_files(char *const *command)
{
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	if (!fork_helper(&ends[1], 1)) {
		map_named_files_here(command);
		shutdown(ends[1], SHUT_WR);
		_exit(read(ends[1], &byte, 1));
	}
	close(ends[1]);
	(void)!read(ends[0], &byte, 1);
	return ends[0];
}
