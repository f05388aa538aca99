// SPDX-License-Identifier: GPL-3.0-or-later
#include <acl/libacl.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/access.h"
#include "store/stamp.h"
#include "util/allocate.h"

static id_t qualifier_of(acl_entry_t entry)
{
	id_t *qualifier = allocated(acl_get_qualifier(entry)), id = *qualifier;

	acl_free(qualifier);
	return id;
}

static bool read_acl(struct readers *readers, const char *path, const struct stat *status, mode_t permission)
{
	bool mask_allows = status->st_mode & permission << 3;
	acl_t acl = acl_get_file(path, ACL_TYPE_ACCESS);
	acl_entry_t entry;

	if (!acl && errno != ENOTSUP)
		return false;
	/* Linux passes over an ACL whose mask is empty. */
	if (!acl || !(status->st_mode & S_IRWXG)) {
		add_entry(&readers->groups, status->st_gid, mask_allows);
		acl_free(acl);
		return true;
	}

	for (int which = ACL_FIRST_ENTRY; acl_get_entry(acl, which, &entry) > 0; which = ACL_NEXT_ENTRY) {
		acl_permset_t permissions;
		acl_tag_t tag;
		bool allows;

		acl_get_tag_type(entry, &tag);
		acl_get_permset(entry, &permissions);
		allows = mask_allows && acl_get_perm(permissions, permission) > 0;
		if (tag == ACL_USER && qualifier_of(entry) != status->st_uid)
			add_entry(&readers->users, qualifier_of(entry), allows);
		else if (tag == ACL_GROUP || tag == ACL_GROUP_OBJ)
			add_entry(&readers->groups, tag == ACL_GROUP ? qualifier_of(entry) : status->st_gid, allows);
	}
	acl_free(acl);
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

static void add_to_acl(acl_t *acl, acl_tag_t tag, struct named who)
{
	acl_permset_t permissions;
	acl_entry_t entry;

	allocated(acl_create_entry(acl, &entry) ? NULL : entry);
	acl_set_tag_type(entry, tag);
	if (tag != ACL_MASK)
		acl_set_qualifier(entry, &who.id);
	acl_get_permset(entry, &permissions);
	if (who.admission == ALLOWED)
		acl_add_perm(permissions, ACL_READ);
}

static acl_t acl_of(const struct readers *readers)
{
	acl_t acl = allocated(acl_from_mode(0600 | (owning_group(readers).admission == ALLOWED ? S_IRGRP : 0) |
					    (readers->others ? S_IROTH : 0)));

	vector_for_each(user, &readers->users)
		add_to_acl(&acl, ACL_USER, *user);
	for (size_t i = 1; i < readers->groups.count; i++)
		add_to_acl(&acl, ACL_GROUP, readers->groups.items[i]);
	add_to_acl(&acl, ACL_MASK, (struct named){ .admission = ALLOWED });
	return acl;
}

/* This sets the mode too, in the same step, and frees ACL.  A needless change would move the file's stamp. */
static bool set_acl(int fd, acl_t acl)
{
	acl_t old = acl_get_fd(fd);
	bool ok = (old && !acl_cmp(old, acl)) || !acl_set_fd(fd, acl);

	acl_free(old);
	acl_free(acl);
	return ok;
}

static bool set_mode_alone(int fd, mode_t mode)
{
	int has_acl = acl_extended_fd(fd);
	struct stat status;

	if (has_acl > 0)
		return set_acl(fd, allocated(acl_from_mode(mode)));
	return (!has_acl || errno == ENOTSUP) && !fstat(fd, &status) &&
	       ((status.st_mode & ALLPERMS) == mode || !fchmod(fd, mode));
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
	if (needs_acl && set_acl(fd, acl_of(readers)))
		return GRANTED;
	if (!set_mode_alone(fd, safe_mode(readers)))
		return GRANT_FAILED;
	return needs_acl ? GRANTED_TO_SOME : GRANTED;
}
