// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/allocate.h"
#include "util/root.h"

/* The name is empty for "/". */
static bool name_of(int fd, char name[PATH_MAX])
{
	char link[32];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, name, PATH_MAX - 1);
	name[length > 1 ? length : 0] = '\0';
	return length > 0;
}

static char *realpath_in_root(const char *root, const char *path)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int top = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC), fd;
	char prefix[PATH_MAX], whole[PATH_MAX], *resolved = NULL;

	if (top < 0)
		return NULL;

	/* A rename anywhere in the system makes the kernel unsure of a "..". */
	do
		fd = syscall(SYS_openat2, top, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN);

	/* The kernel has another name for a root such as /proc/PID/root. */
	if (fd >= 0 && name_of(top, prefix) && name_of(fd, whole) && !strncmp(whole, prefix, strlen(prefix)))
		resolved = format_string("%s%s", root, whole + strlen(prefix));
	if (fd >= 0)
		close(fd);
	close(top);
	return resolved;
}

/* Takes PATH over.  Our caller would follow a "..", or a link that dangles within the root, to a place outside. */
static char *append_missing(char *path, const char *name)
{
	char *longer = format_string("%s/%s", strcmp(path, "/") ? path : "", name);
	struct stat status;

	free(path);
	if (strcmp(name, "..") && (lstat(longer, &status) || !S_ISLNK(status.st_mode)))
		return longer;
	free(longer);
	return NULL;
}

char *resolve_in_root(const char *root, const char *path)
{
	char *whole, *resolved, *rest;
	size_t length;
	int error = 0;

	if (strlen(path) >= PATH_MAX) {
		errno = ENAMETOOLONG;
		return NULL;
	}
	whole = format_string("/%s", path + strspn(path, "/"));

	/* Resolve the longest start of the path that exists. */
	for (length = strlen(whole);; length = (char *)memrchr(whole, '/', length) - whole) {
		char *start = allocated(strndup(whole, length ?: 1));

		resolved = *root ? realpath_in_root(root, start) : realpath(start, NULL);
		error = resolved ? error : errno;
		free(start);
		if (resolved || !length)
			break;
	}
	rest = whole + length;
	for (const char *name; resolved && (name = strsep(&rest, "/"));)
		if (*name && strcmp(name, "."))
			resolved = append_missing(resolved, name);
	free(whole);
	errno = error;
	return resolved;
}

const char *path_in_root(const char *root, const char *path)
{
	path += strlen(root);
	return *path ? path : "/";
}
