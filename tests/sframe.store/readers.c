// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: readers SFRAMECTL LIBRARY [no-acls]
 * Fill ./root with copies of builds, under random owners, modes and ACLs, and ask
 * the kernel who can read the files and who the tables.  The builds are LIBRARY,
 * with other numbers for the end of its build id, which is BUILD_ID.
 */
#include <endian.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "random.h"

#define BUILD_ID "build id"
#define BUILD_ID_START_IN_HEX "6275696c6420"
#define ACL_NAME "system.posix_acl_access"

enum { NR_BUILDS = 400, MAX_COPIES = 3, NR_IDS = 3, FIRST_ID = 1000, NR_LEVELS = 3 };

/* Of those groups and root's. */
enum { NR_SETS = 1 << (NR_IDS + 1) };

static const char *const levels[NR_LEVELS] = { "", "/lib", "/lib/file" };

static int nr_copies(int build)
{
	return 1 + build % MAX_COPIES;
}

static const char *path_of(int build, int copy, int level)
{
	static char path[64];

	snprintf(path, sizeof(path), "root/opt/%d.%d%s", build, copy, levels[level]);
	return path;
}

static void make_files(const char *library)
{
	static char bytes[1 << 17];
	ssize_t size = read(open(library, O_RDONLY), bytes, sizeof(bytes));
	char *id = size > 0 ? memmem(bytes, size, BUILD_ID, strlen(BUILD_ID)) : NULL;

	require(id);
	for (int build = 0; build < NR_BUILDS; build++) {
		id[6] = build >> 8;
		id[7] = build;
		for (int copy = 0, fd; copy < nr_copies(build); copy++) {
			require(!mkdir(path_of(build, copy, 0), 0755) && !mkdir(path_of(build, copy, 1), 0755));
			fd = creat(path_of(build, copy, 2), 0755);
			require(write(fd, bytes, size) == size && !close(fd));
		}
	}
}

static struct posix_acl_xattr_entry random_entry(int tag, int id)
{
	static const int permissions[] = { 0, 0, 1, 4, 5, 5, 5, 7 };

	return (struct posix_acl_xattr_entry){ htole16(tag), htole16(PICK(permissions)), htole32(id) };
}

static void set_random_acl(const char *path)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[4 + 2 * NR_IDS];
	} acl = { { htole32(POSIX_ACL_XATTR_VERSION) } };
	struct posix_acl_xattr_entry *next = acl.entries;

	*next++ = random_entry(ACL_USER_OBJ, ACL_UNDEFINED_ID);
	for (int i = 0; i < NR_IDS; i++)
		if (!below(3))
			*next++ = random_entry(ACL_USER, FIRST_ID + i);
	*next++ = random_entry(ACL_GROUP_OBJ, ACL_UNDEFINED_ID);
	for (int i = 0; i < NR_IDS; i++)
		if (!below(3))
			*next++ = random_entry(ACL_GROUP, FIRST_ID + i);
	*next++ = random_entry(ACL_MASK, ACL_UNDEFINED_ID);
	*next++ = random_entry(ACL_OTHER, ACL_UNDEFINED_ID);
	require(!setxattr(path, ACL_NAME, &acl, (char *)next - (char *)&acl, 0));
}

static id_t random_owner(void)
{
	return below(3) ? FIRST_ID + below(NR_IDS) : 0;
}

static void shuffle_access(int nr_levels)
{
	static const mode_t modes[] = { 0755, 0755, 0755, 0777, 0750, 0750, 0700, 0711, 0744, 0705, 0055 };

	for (int build = 0; build < NR_BUILDS; build++) {
		for (int i = 0; i < nr_copies(build) * nr_levels; i++) {
			const char *path = path_of(build, i / nr_levels, i % nr_levels);

			removexattr(path, ACL_NAME);
			require(!chown(path, random_owner(), random_owner()) && !chmod(path, PICK(modes)));
			if (!below(4))
				set_random_acl(path);
		}
	}
}

/* Run sframectl, and note the builds of which it says that their tables may have too few readers. */
static void cache(const char *sframectl, bool *is_restricted)
{
	char *command, line[256];
	FILE *report;

	require(asprintf(&command, "%s cache --verbose --root=root", sframectl) > 0 && (report = popen(command, "r")));
	while (fgets(line, sizeof(line), report))
		if (!strncmp(line, "  /", 3))
			is_restricted[atoi(strstr(line, "/root/opt/") + strlen("/root/opt/"))] = true;
	require(!pclose(report));
	free(command);
}

static bool can_open(const char *path, int flags)
{
	int fd = open(path, flags);

	return fd >= 0 && !close(fd);
}

/* Could one ACL admit just these?  Each user has a bit for each set of groups, and the last is never named. */
static bool is_expressible(const unsigned int *admitted)
{
	unsigned int by_groups = admitted[NR_IDS], allowed = NR_SETS - 1, denied = 0;

	for (int user = 0; user < NR_IDS; user++)
		if (admitted[user] && admitted[user] != (1u << NR_SETS) - 1 && admitted[user] != by_groups)
			return false;
	for (unsigned int set = 0; set < NR_SETS; set++) {
		if (!(by_groups >> set & 1)) {
			allowed &= ~set;
			denied |= set & (set - 1) ? 0 : set;
		}
	}
	for (unsigned int set = 0; set < NR_SETS; set++)
		if ((by_groups >> set & 1) != (set & allowed || (by_groups & 1 && !(set & denied))))
			return false;
	return true;
}

struct verdict {
	bool leaks, lacks, is_writable, is_expressible;
};

/* Be each user, and one that no file names, in each set of groups. */
static struct verdict judge(int build, const char *table)
{
	struct verdict verdict = { false };
	unsigned int admitted[NR_IDS + 1] = { 0 };

	for (int who = 0; who < (NR_IDS + 1) * NR_SETS; who++) {
		gid_t groups[NR_IDS + 1];
		bool reads_file = false, reads_table;
		size_t nr_groups = 0;

		for (int i = 0; i <= NR_IDS; i++)
			if (who & 1 << i)
				groups[nr_groups++] = i < NR_IDS ? FIRST_ID + i : 0;
		require(!setgroups(nr_groups, groups));
		setfsgid(FIRST_ID + NR_IDS);
		setfsuid(FIRST_ID + who / NR_SETS);

		for (int copy = 0; copy < nr_copies(build); copy++)
			reads_file |= can_open(path_of(build, copy, NR_LEVELS - 1), O_RDONLY);
		reads_table = can_open(table, O_RDONLY);
		admitted[who / NR_SETS] |= reads_file << who % NR_SETS;
		verdict.leaks |= reads_table && !reads_file;
		verdict.lacks |= reads_file && !reads_table;
		verdict.is_writable |= can_open(table, O_WRONLY);
		setfsuid(0);
		setfsgid(0);
	}
	verdict.is_expressible = is_expressible(admitted);
	return verdict;
}

static void check_round(const char *sframectl, const char *when, bool has_acls)
{
	int leaking = 0, silently_lacking = 0, writable = 0, expressible = 0, exact = 0;
	bool is_restricted[NR_BUILDS] = { false };
	glob_t tables;

	cache(sframectl, is_restricted);
	require(!glob("root/var/cache/sframe/1/" BUILD_ID_START_IN_HEX "*", 0, NULL, &tables) &&
		tables.gl_pathc == NR_BUILDS);
	for (int build = 0; build < NR_BUILDS; build++) {
		struct verdict verdict = judge(build, tables.gl_pathv[build]);
		struct stat status;

		leaking += verdict.leaks;
		expressible += verdict.is_expressible;
		exact += !is_restricted[build] && !verdict.leaks && !verdict.lacks;
		silently_lacking += verdict.lacks && !is_restricted[build];
		writable += verdict.is_writable || stat(tables.gl_pathv[build], &status) || status.st_uid;
	}
	globfree(&tables);

	printf("of %d tables, %d could be exact, and %d are, with no warning\n", NR_BUILDS, expressible, exact);
	check_equal(leaking, 0, "%s, only those who can read a copy can read its table", when);
	check_equal(silently_lacking, 0, "%s, all of them can, unless the report says otherwise", when);
	/* Copies and directories are taken two at a time, and what one step loses the next cannot restore. */
	check(exact >= expressible * (has_acls ? 0.75 : 0.25), "%s, it seldom does so needlessly", when);
	check_equal(writable, 0, "%s, only root can change a table", when);
}

int main(int argc, char **argv)
{
	bool has_acls = argc == 3;

	require(argc >= 3);
	make_files(argv[2]);
	shuffle_access(NR_LEVELS);
	check_round(argv[1], "at first", has_acls);
	shuffle_access(NR_LEVELS - 1);
	check_round(argv[1], "when the directories change", has_acls);
	shuffle_access(NR_LEVELS);
	check_round(argv[1], "when the files do too", has_acls);
	return checks_done();
}
