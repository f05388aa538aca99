// SPDX-License-Identifier: GPL-3.0-or-later
/* The names are the traced user's text, and anybody can make a file in /tmp. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lend/perf-map.h"
#include "lend/sandbox.h"
#include "util/allocate.h"
#include "util/printable.h"
#include "util/replace.h"

#define LARGEST_MAP (256 << 20)
#define MOST_KEYS_PER_JOB 8192

/* Beyond this all are forgotten, and those in use are written again. */
#define MOST_REMEMBERED 500000

const char *perf_map_directory = "/tmp";

/* A tree whose keys are the pointers themselves. */
static void *written;
static size_t nr_written;

static int by_value(const void *a, const void *b)
{
	return COMPARE((uintptr_t)a, (uintptr_t)b);
}

static u64 key_of(u64 salt, u64 start)
{
	return salt ^ (start < STACKTRACE_FIRST_NAME ? start : start & -(1ULL << STACKTRACE_POSITION_BITS));
}

bool is_in_perf_map(u64 salt, u64 start)
{
	return tfind((void *)key_of(salt, start), &written, by_value);
}

static void keep(void *key __attribute__((unused)))
{
}

void forget_written(void)
{
	tdestroy(written, keep);
	written = NULL;
	nr_written = 0;
}

static void remember(u64 key)
{
	if (nr_written++ == MOST_REMEMBERED)
		forget_written();
	allocated(tsearch((void *)key, &written, by_value));
}

void remember_written(const struct message *keys)
{
	for (size_t i = 0; i < keys->size / sizeof(u64); i++)
		remember(((const u64 *)keys->bytes)[i]);
}

/*
 * The runtime may be writing one of its own, which is added to.  Anything else is an earlier process's, or a trap.
 * One that is ours is from before the process changed its user.
 */
static int open_map(const char *path, uid_t owner)
{
	int found = open(path, O_PATH | O_NOFOLLOW), fd;
	struct stat status;

	if (found >= 0 && !fstat(found, &status) && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    (status.st_uid == owner || status.st_uid == geteuid())) {
		fd = reopen(found, O_WRONLY | O_APPEND | O_NONBLOCK);
		close(found);
		return fd < 0 || fchmod(fd, status.st_mode & S_IRWXU) ? -1 : fd;
	}
	close(found);
	unlink(path);
	fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	return fd < 0 || fchown(fd, owner, -1) ? -1 : fd;
}

/* Only root can give it away. */
static bool append(const struct perf_map *map, const char *text, size_t size, struct problem *problem)
{
	char *path = format_string("%s/perf-%d.map", perf_map_directory, map->pid);
	int fd = open_map(path, geteuid() ?: map->owner);
	struct stat status;
	bool ok = fd >= 0 && !fstat(fd, &status);

	if (ok && status.st_size + size > LARGEST_MAP)
		ok = fail(problem, "%s has reached its limit of %d MB", path, LARGEST_MAP >> 20);
	else if (!ok || !write_all(fd, text, size))
		ok = fail(problem, "cannot write %s: %m", path);
	close(fd);
	free(path);
	return ok;
}

bool write_perf_map(struct perf_map *map, const struct message *names, int output, struct problem *problem)
{
	const u64 salt = map->salt;
	const char *at = names->bytes, *end = at + names->size;
	VECTOR(u64) keys = { 0 };
	struct name_head head;
	char *text = NULL;
	size_t size = 0;
	FILE *lines = allocated(open_memstream(&text, &size));
	u64 last_start = 0;
	bool ok;

	for (; (size_t)(end - at) >= sizeof(head) && map->nr_keys + keys.count < MOST_KEYS_PER_JOB; at += head.length) {
		char *raw, *shown;

		memcpy(&head, at, sizeof(head));
		at += sizeof(head);
		if (head.length > (size_t)(end - at))
			break;
		if (!is_in_perf_map(salt, head.start))
			remember(*vector_add(&keys) = key_of(salt, head.start));
		else if (!keys.count || keys.items[keys.count - 1] != key_of(salt, head.start) || head.start <= last_start)
			continue;
		raw = allocated(strndup(at, head.length));
		shown = readable(raw);
		fprintf(lines, "%" PRIx64 " %" PRIx32 " %s\n", last_start = head.start, head.size, shown);
		free(shown);
		free(raw);
	}
	ok = (!fclose(lines) || fail_for_memory(problem)) &&
	     (!size || (append(map, text, size, problem) &&
			send_message(output, &(struct message){ MESSAGE_NAMES, keys.count * sizeof(u64), keys.items })));
	map->nr_keys += keys.count;
	free(keys.items);
	free(text);
	return ok;
}
