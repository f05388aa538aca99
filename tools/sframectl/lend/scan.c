// SPDX-License-Identifier: GPL-3.0-or-later
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lend/account.h"
#include "lend/scan.h"
#include "lend/subjects.h"
#include "util/hash.h"

struct scan {
	struct pool *pool;
	const struct mapping *wanted;	/* If not NULL, only mappings of this one's file count. */
	void *seen;			/* A tree of keys. */
};

bool can_open_mapped_files(struct problem *problem)
{
	DIR *own = opendir("/proc/self/map_files");
	const struct dirent *entry = NULL;
	int file = -1;

	while (own && (entry = readdir(own)) && entry->d_name[0] == '.')
		;
	if (entry)
		file = openat(dirfd(own), entry->d_name, O_PATH | O_CLOEXEC);
	if (file >= 0)
		close(file);
	else if (errno == EPERM)
		fail(problem, "opening mapped files takes CAP_CHECKPOINT_RESTORE; run it as root");
	else
		fail_errno(problem, "cannot open the files in /proc/self/map_files");
	if (own)
		closedir(own);
	return file >= 0;
}

static uint64_t key_of(const struct mapping *mapping)
{
	const uint64_t fields[] = { mapping->device, mapping->inode };

	return hash_bytes(SFRAME_HASH_START, fields, sizeof(fields));
}

/* O_PATH asks nothing of the file system, which may never answer.  On failure, errno says why. */
static bool try_mapping(struct pool *pool, pid_t thread, const struct mapping *mapping)
{
	char path[64];
	int file;

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, mapping->start, mapping->end);
	file = open(path, O_PATH | O_CLOEXEC);
	if (file < 0)
		return false;
	account_for_hit(key_of(mapping));
	offer_file(pool, file, mapping);
	return true;
}

/* A process that has just ended denies access, even to root.  Return whether the miss matters. */
static bool note_miss(const struct mapping *mapping, int cause)
{
	const char *why = strerror(cause);

	if (cause == EACCES && geteuid())
		why = "opening it through another user's process takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	else if (cause == ENOENT || cause == ESRCH || cause == EACCES)
		why = "it was unmapped before it could be opened";
	return account_for_miss(key_of(mapping), mapping->path, why);
}

static bool may_be_program(const struct mapping *mapping)
{
	return mapping->is_executable && (is_of_file(mapping) || is_of_memfd(mapping));
}

static int by_key(const void *a, const void *b)
{
	return COMPARE((uintptr_t)a, (uintptr_t)b);
}

/* Snapshots on btrfs repeat both the numbers and the paths of files, but are different roots. */
static uint64_t hash_root(pid_t thread)
{
	char *path = format_string("/proc/%d/root", thread);
	struct statx root = { 0 };

	statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_MNT_ID, &root);
	free(path);
	return sframe_hash(sframe_hash(SFRAME_HASH_START, root.stx_mnt_id), root.stx_dev_minor);
}

/* Return whether the thread has any mappings that we could see. */
static bool scan_thread(struct scan *scan, pid_t thread)
{
	char *path = format_string("/proc/%d/maps", thread), *line = NULL;
	FILE *maps = fopen(path, "re");
	bool has_mappings = false;
	struct mapping mapping;
	size_t capacity = 0;
	uint64_t root = 0;

	if (!maps && errno == EACCES)
		account_for_failure("processes of other users", "reading their mappings takes CAP_SYS_PTRACE");
	while (maps && getline(&line, &capacity, maps) > 0) {
		const void *key;

		has_mappings = true;
		line[strcspn(line, "\n")] = '\0';
		if (!parse_mapping(line, &mapping) || !may_be_program(&mapping) ||
		    (scan->wanted && scan->wanted->inode != mapping.inode))
			continue;
		root = root ?: hash_root(thread);
		key = (void *)(uintptr_t)hash_bytes(root ^ key_of(&mapping), mapping.path, strlen(mapping.path));
		if (tfind(key, &scan->seen, by_key))
			continue;
		if (try_mapping(scan->pool, thread, &mapping))
			allocated(tsearch(key, &scan->seen, by_key));
		else
			note_miss(&mapping, errno);
	}
	if (maps)
		fclose(maps);
	free(line);
	free(path);
	return has_mappings;
}

/* A main thread that has left by pthread_exit() has no mappings. */
static void scan_process(struct scan *scan, pid_t pid)
{
	char *path = format_string("/proc/%d/task", pid);
	DIR *threads = scan_thread(scan, pid) ? NULL : opendir(path);
	const struct dirent *entry;

	while (threads && (entry = readdir(threads))) {
		pid_t thread = atoi(entry->d_name);

		if (thread && thread != pid && scan_thread(scan, thread))
			break;
	}
	if (threads)
		closedir(threads);
	free(path);
}

static void keep_key(void *key __attribute__((unused)))
{
}

void offer_mapping(struct pool *pool, pid_t pid, pid_t thread, const struct mapping *mapping)
{
	struct scan scan = { .pool = pool, .wanted = mapping };
	int cause;

	if (!may_be_program(mapping) || try_mapping(pool, thread, mapping))
		return;
	cause = errno;

	/* The thread may have ended, or a loader mapped other segments over parts of the first mapping. */
	scan_process(&scan, pid);
	tdestroy(scan.seen, keep_key);

	/* A child may have the mapping still, as after a daemon has forked. */
	pool->wants_scan |= note_miss(mapping, cause);
}

void scan_processes(struct pool *pool)
{
	struct scan scan = { .pool = pool };
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	while (processes && (entry = readdir(processes))) {
		pid_t pid = atoi(entry->d_name);

		if (pid && descends_from_subject(pid))
			scan_process(&scan, pid);
	}
	if (processes)
		closedir(processes);
	tdestroy(scan.seen, keep_key);
}
