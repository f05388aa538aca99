// SPDX-License-Identifier: GPL-3.0-or-later
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "store/store.h"
#include "util/allocate.h"
#include "util/replace.h"

const struct readers everyone = { .others = true }, only_us;

/* Every process has to reach the store, whatever our umask is. */
bool store_make(const char *directory, mode_t mode, struct problem *problem)
{
	char *path = allocated(strdup(directory));
	mode_t usual = umask(022);
	bool exists = make_parents(path, 0755) && (!mkdir(path, mode) || errno == EEXIST);

	umask(usual);
	free(path);
	return (exists && !access(directory, W_OK)) ||
	       fail_errno(problem, errno == EACCES && geteuid() ? "it takes root to write to the store" :
			  exists ? "cannot write to the store" : "cannot make the store");
}

int store_lock(const char *directory, struct problem *problem)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && !flock(fd, LOCK_EX))
		return fd;
	fail_errno(problem, "cannot lock the store");
	if (fd >= 0)
		close(fd);
	return -1;
}

/* For what is not a regular file of a plausible size, errno is ENOENT. */
static char *read_file(const char *path, int flags, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags), error = ENOENT;
	struct stat status;
	char *bytes = NULL;
	FILE *file;

	if (fd < 0)
		return NULL;
	file = allocated(fdopen(fd, "r"));
	if (fstat(fd, &status)) {
		error = errno;
	} else if (S_ISREG(status.st_mode) && status.st_size <= UINT32_MAX) {
		bytes = allocated(malloc(status.st_size + 1));
		*size = fread(bytes, 1, status.st_size, file);
		bytes[*size] = '\0';
	}
	if (ferror(file)) {
		error = errno;
		free(bytes);
		bytes = NULL;
	}
	fclose(file);
	errno = error;
	return bytes;
}

char *store_read(const char *directory, const char *name, size_t *size)
{
	char *path = format_string("%s/%s", directory, name), *bytes = read_file(path, O_NOFOLLOW, size);

	free(path);
	return bytes;
}

bool store_read_list(const char *directory, const char *name, char **bytes, size_t *size,
		     struct problem *problem)
{
	*size = 0;
	*bytes = store_read(directory, name, size);
	return *bytes || errno == ENOENT || errno == ELOOP || fail(problem, "cannot read %s: %m", name);
}

bool store_list(const char *directory, path_list *names, struct problem *problem)
{
	DIR *entries = opendir(directory);
	const struct dirent *entry;
	bool ok;

	while (entries && (errno = 0, entry = readdir(entries)))
		if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
			*vector_add(names) = allocated(strdup(entry->d_name));
	ok = !errno || fail_errno(problem, "cannot list the store");
	if (entries)
		closedir(entries);
	return ok;
}

bool store_stat(const char *directory, const char *name, struct stat *status)
{
	char *path = format_string("%s/%s", directory, name);
	bool ok = !lstat(path, status);

	free(path);
	return ok;
}

bool is_ours_alone(const struct stat *status)
{
	return S_ISREG(status->st_mode) && status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static bool write_new(const char *path, const char *bytes, size_t size, const struct readers *readers,
		      struct problem *problem)
{
	struct replacement replacement;
	bool ok = replacement_begin(&replacement, path, problem);

	ok = ok && (write_all(replacement.fd, bytes, size) || fail_errno(problem, "cannot write to the store"));
	/* No rename() replaces a directory. */
	rmdir(path);
	ok = ok && (grant_reading(replacement.fd, readers) != GRANT_FAILED ||
		    fail_errno(problem, "cannot write to the store")) &&
	     replacement_install(&replacement, path, problem);
	replacement_end(&replacement);
	return ok;
}

bool store_write(const char *directory, const char *name, const void *bytes, size_t size,
		 const struct readers *readers, struct problem *problem)
{
	char *path = format_string("%s/%s", directory, name), *old = NULL;
	struct stat status;
	size_t old_size = 0;
	bool ok;

	if (!lstat(path, &status) && is_ours_alone(&status) && (size_t)status.st_size == size)
		old = read_file(path, O_NOFOLLOW, &old_size);
	ok = (old && old_size == size && !memcmp(old, bytes, size)) || write_new(path, bytes, size, readers, problem);
	free(old);
	free(path);
	return ok;
}

enum grant store_grant(const char *directory, const char *name, const struct readers *readers,
		       struct problem *problem)
{
	char *path = format_string("%s/%s", directory, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	enum grant grant = fd < 0 ? GRANT_FAILED : grant_reading(fd, readers);

	if (grant == GRANT_FAILED)
		fail(problem, "cannot set who may read %s: %m", name);
	if (fd >= 0)
		close(fd);
	free(path);
	return grant;
}

bool store_remove(const char *directory, const char *name)
{
	char *path = format_string("%s/%s", directory, name);
	bool ok = !unlink(path);

	free(path);
	return ok;
}

bool store_sync(const char *directory, struct problem *problem)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = (fd >= 0 && (!fsync(fd) || errno == EINVAL)) || fail_errno(problem, "cannot write to the store");

	if (fd >= 0)
		close(fd);
	return ok;
}
