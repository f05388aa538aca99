// SPDX-License-Identifier: GPL-3.0-or-later
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <linux/xattr.h>

#include "store/access.h"
#include "store/stamp.h"
#include "util/allocate.h"

#define MAX_ENTRIES ((XATTR_SIZE_MAX - sizeof(struct posix_acl_xattr_header)) / \
		     sizeof(struct posix_acl_xattr_entry))

struct acl {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[MAX_ENTRIES];
};

static bool means_no_acl(int error)
{
	return error == ENODATA || error == ENOTSUP;
}

static bool read_acl(struct readers *readers, const char *path, const struct stat *status, mode_t permission)
{
	bool mask_allows = status->st_mode & permission << 3;
	struct acl acl;
	ssize_t size = lgetxattr(path, XATTR_NAME_POSIX_ACL_ACCESS, &acl, sizeof(acl));

	if (size < 0 && !means_no_acl(errno))
		return false;
	/* Linux passes over an ACL whose mask is empty. */
	if (size < (ssize_t)sizeof(acl.header) || !(status->st_mode & S_IRWXG)) {
		add_entry(&readers->groups, status->st_gid, mask_allows);
		return true;
	}

	for (size_t i = 0; i < (size - sizeof(acl.header)) / sizeof(*acl.entries); i++) {
		bool allows = mask_allows && le16toh(acl.entries[i].e_perm) & permission;
		unsigned int tag = le16toh(acl.entries[i].e_tag);
		id_t id = le32toh(acl.entries[i].e_id);

		if (tag == ACL_USER && id != status->st_uid)
			add_entry(&readers->users, id, allows);
		else if (tag == ACL_GROUP || tag == ACL_GROUP_OBJ)
			add_entry(&readers->groups, tag == ACL_GROUP ? id : status->st_gid, allows);
	}
	return true;
}

/* Keep those who can search the directory PATH, or with a STAMP, read that file. */
static void pass_through(struct readers *readers, const char *path, const uint64_t *stamp)
{
	mode_t permission = stamp ? S_IROTH : S_IXOTH;
	struct readers admitted = { .is_subset = true };
	struct stat status;

	if (!lstat(path, &status) && (stamp ? stamp_of(&status) == *stamp : S_ISDIR(status.st_mode)) &&
	    read_acl(&admitted, path, &status, permission)) {
		add_entry(&admitted.users, status.st_uid, status.st_mode & permission << 6);
		admitted.others = status.st_mode & permission;
		admitted.is_subset = false;
		normalize_readers(&admitted);
	}
	intersect_readers(readers, &admitted);
	free_readers(&admitted);
}

void add_readers_of(struct readers *readers, const char *path, size_t skip, uint64_t stamp)
{
	struct readers these = { .others = true };
	char *part;

	if (is_everyone(readers))
		return;

	part = allocated(strdup(path));
	for (char *slash = part + skip; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		pass_through(&these, part, NULL);
		*slash = '/';
	}
	pass_through(&these, path, &stamp);
	unite_readers(readers, &these);
	free_readers(&these);
	free(part);
}

/* The first group owns the file, so that the usual sets need no ACL.  A user never does. */
static struct named owning_group(const struct readers *readers)
{
	return readers->groups.count ? readers->groups.items[0] :
	       (struct named){ getegid(), readers->others ? ALLOWED : DENIED };
}

static struct posix_acl_xattr_entry acl_entry(unsigned int tag, id_t id, unsigned int permissions)
{
	return (struct posix_acl_xattr_entry){ htole16(tag), htole16(permissions), htole32(id) };
}

static unsigned int permissions_of(struct named entry)
{
	return entry.admission == ALLOWED ? ACL_READ : 0;
}

/* This sets the mode too. */
static bool set_acl(int fd, const struct readers *readers)
{
	struct acl acl, old;
	struct posix_acl_xattr_entry *next = acl.entries;
	ssize_t size;

	if (readers->users.count + readers->groups.count + 4 > MAX_ENTRIES)
		return false;

	acl.header.a_version = htole32(POSIX_ACL_XATTR_VERSION);
	*next++ = acl_entry(ACL_USER_OBJ, ACL_UNDEFINED_ID, ACL_READ | ACL_WRITE);
	vector_for_each(user, &readers->users)
		*next++ = acl_entry(ACL_USER, user->id, permissions_of(*user));
	*next++ = acl_entry(ACL_GROUP_OBJ, ACL_UNDEFINED_ID, permissions_of(owning_group(readers)));
	for (size_t i = 1; i < readers->groups.count; i++)
		*next++ = acl_entry(ACL_GROUP, readers->groups.items[i].id, permissions_of(readers->groups.items[i]));
	*next++ = acl_entry(ACL_MASK, ACL_UNDEFINED_ID, ACL_READ);
	*next++ = acl_entry(ACL_OTHER, ACL_UNDEFINED_ID, readers->others ? ACL_READ : 0);
	size = (char *)next - (char *)&acl;

	return (fgetxattr(fd, XATTR_NAME_POSIX_ACL_ACCESS, &old, sizeof(old)) == size && !memcmp(&old, &acl, size)) ||
	       !fsetxattr(fd, XATTR_NAME_POSIX_ACL_ACCESS, &acl, size, 0);
}

static bool change_mode(int fd, mode_t mode)
{
	struct stat status;

	return !fstat(fd, &status) && ((status.st_mode & ALLPERMS) == mode || !fchmod(fd, mode));
}

/* Once an ACL has gone, its mask is what the group may do. */
static bool set_mode_alone(int fd, mode_t mode)
{
	bool lacks_acl = fgetxattr(fd, XATTR_NAME_POSIX_ACL_ACCESS, NULL, 0) < 0 && means_no_acl(errno);

	return (lacks_acl || (change_mode(fd, 0600) && !fremovexattr(fd, XATTR_NAME_POSIX_ACL_ACCESS))) &&
	       change_mode(fd, mode);
}

/* The mode that admits the most of READERS, and nobody else. */
static mode_t safe_mode(const struct readers *readers)
{
	mode_t group = owning_group(readers).admission == ALLOWED ? S_IRGRP : 0;

	vector_for_each(user, &readers->users)
		if (user->admission == DENIED)
			return 0600;
	return 0600 | group | (readers->others && readers->groups.count <= 1 ? S_IROTH : 0);
}

enum grant grant_reading(int fd, const struct readers *readers)
{
	bool needs_acl = readers->users.count || readers->groups.count > 1;
	gid_t group = owning_group(readers).id;
	struct stat status;

	if (fstat(fd, &status))
		return GRANT_FAILED;
	if (status.st_gid != group) {
		if (!set_mode_alone(fd, 0600))
			return GRANT_FAILED;
		/* With no entry for a group, it does not matter which one owns the file. */
		if (fchown(fd, -1, group) && readers->groups.count)
			return GRANTED_TO_SOME;
	}
	if (needs_acl && set_acl(fd, readers))
		return GRANTED;
	if (!set_mode_alone(fd, safe_mode(readers)))
		return GRANT_FAILED;
	return needs_acl ? GRANTED_TO_SOME : GRANTED;
}
