// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "util/allocate.h"
#include "util/replace.h"

bool write_all(int fd, const void *bytes, size_t size)
{
	for (ssize_t written; size; bytes = (const char *)bytes + written, size -= written) {
		written = write(fd, bytes, size);
		if (written <= 0)
			return false;
	}
	return true;
}

/* Look first: a directory that exists need not be one that we could have made. */
bool make_parents(char *path, mode_t mode)
{
	bool ok = true;

	for (char *slash = path; ok && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		ok = !access(path, F_OK) || !mkdir(path, mode) || errno == EEXIST;
		*slash = '/';
	}
	return ok;
}

static char *temporary_beside(const char *path)
{
	return format_string("%.*s" TEMPORARY_PREFIX "%08x%08x", (int)(basename(path) - path), path,
			     arc4random(), arc4random());
}

/* Not with O_TMPFILE, which NFS and 9p lack. */
bool replacement_begin(struct replacement *replacement, const char *path, struct problem *problem)
{
	replacement->temporary = temporary_beside(path);
	replacement->fd = open(replacement->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	return replacement->fd >= 0 || fail_errno(problem, "cannot create a file in its directory");
}

void replacement_end(struct replacement *replacement)
{
	if (replacement->fd >= 0) {
		close(replacement->fd);
		if (replacement->temporary)
			unlink(replacement->temporary);
	}
	free(replacement->temporary);
}

static bool copy_attributes(int from, int to, bool exactly, struct problem *problem)
{
	char *names = allocated(malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX)), *value = names + XATTR_LIST_MAX;
	ssize_t size = flistxattr(from, names, XATTR_LIST_MAX);
	bool ok = size >= 0 || errno == ENOTSUP;

	/* The directory's default must not give access that the original did not. */
	fremovexattr(to, "system.posix_acl_access");

	for (ssize_t at = 0; ok && at < size; at += strlen(names + at) + 1) {
		ssize_t length = fgetxattr(from, names + at, value, XATTR_SIZE_MAX);

		ok = (length >= 0 && !fsetxattr(to, names + at, value, length, 0)) ||
		     (!exactly && (errno == EPERM || errno == ENOTSUP));
	}
	if (!ok)
		fail_errno(problem, "cannot keep its extended attributes");
	free(names);
	return ok;
}

/* In this order: chown clears set-id bits and capabilities, and a read-only mode bars attributes. */
bool replacement_inherit(struct replacement *replacement, int original, const struct stat *status, bool exactly,
			 struct problem *problem)
{
	mode_t mode = status->st_mode & ALLPERMS;

	if (fchown(replacement->fd, status->st_uid, -1)) {
		if (exactly)
			return fail_errno(problem, "cannot keep its owner");
		mode &= ~(S_ISUID | S_ISGID);
	}
	if (fchown(replacement->fd, -1, status->st_gid)) {
		if (exactly)
			return fail_errno(problem, "cannot keep its group");
		mode &= ~(S_ISUID | S_ISGID);
	}
	if (!copy_attributes(original, replacement->fd, exactly, problem))
		return false;
	return !fchmod(replacement->fd, mode) || fail_errno(problem, "cannot keep its mode");
}

bool replacement_install(struct replacement *replacement, const char *path, struct problem *problem)
{
	if (fsync(replacement->fd))
		return fail_errno(problem, "cannot write");
	if (rename(replacement->temporary, path))
		return fail_errno(problem, "cannot put the new file in place");
	free(replacement->temporary);
	replacement->temporary = NULL;
	return true;
}

bool replace_with_link(const char *target, const char *path, struct problem *problem)
{
	char *name = temporary_beside(path);
	bool ok = (!link(target, name) && !rename(name, path)) ||
		  fail_errno(problem, "cannot put the new file in place");

	/* Even after success: if PATH was such a link already, rename() has done nothing at all. */
	unlink(name);
	free(name);
	return ok;
}
