// SPDX-License-Identifier: GPL-3.0-or-later
/* A file is its bytes and then their hash.  An alias is a symbolic link.  No lock is needed. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "store/lent.h"
#include "store/stamps.h"
#include "util/allocate.h"
#include "util/hash.h"
#include "util/replace.h"

#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE 0x4000U
#endif

#define MAX_STORE_SIZE (1ULL << 30)
#define MAX_FILE_SIZE (MAX_STORE_SIZE / 4)

static struct lent_name name_of(char kind, const void *bytes, size_t size)
{
	const u64 prefix[] = { maker_stamp(), kind };
	struct lent_name name = { 0 };
	u8 digest[SHA256_DIGEST_SIZE];
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, sizeof(prefix), (const u8 *)prefix);
	sha256_update(&hash, size, bytes);
	sha256_digest(&hash, sizeof(digest), digest);
	base16_encode_update(name.text, sizeof(digest), digest);
	return name;
}

struct lent_name name_of_contents(const void *bytes, size_t size)
{
	return name_of('c', bytes, size);
}

static u64 nanoseconds(struct statx_timestamp time)
{
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/*
 * Images with fixed times repeat all that stat() says, and numbers of devices are
 * used again.  So a stamp holds only for one mount, in one run of the kernel.
 */
bool name_of_stamp(struct lent_name *name, int file, uint64_t offset)
{
	struct { u64 fields[8]; char boot[40]; } stamp = { 0 };
	int boot = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	bool has_boot = read(boot, stamp.boot, sizeof(stamp.boot)) > 0;
	struct statx status;

	close(boot);
	if (!has_boot || statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_MNT_ID_UNIQUE, &status) ||
	    !(status.stx_mask & STATX_MNT_ID_UNIQUE))
		return false;
	memcpy(stamp.fields, (u64[]){
		status.stx_mnt_id, status.stx_dev_minor, status.stx_ino, status.stx_size, nanoseconds(status.stx_mtime),
		nanoseconds(status.stx_ctime), status.stx_dev_major, offset,
	}, sizeof(stamp.fields));
	*name = name_of('s', &stamp, sizeof(stamp));
	return true;
}

/* The tables give away the shape of everybody's code. */
bool prepare_lent_store(struct problem *problem)
{
	char path[] = LENT_DIRECTORY;
	mode_t usual = umask(022);
	bool ok = make_parents(path, 0755) && (!mkdir(path, 0700) || errno == EEXIST) && !access(path, W_OK);

	umask(usual);
	return ok || fail(problem, "cannot write to %s: %m", path);
}

void *read_lent(const struct lent_name *name, size_t *size)
{
	char *path = format_string(LENT_DIRECTORY "/%s", name->text), *bytes;
	struct lent_name target = { 0 };
	u64 hash;

	if (readlink(path, target.text, sizeof(target.text) - 1) < 0)
		target = *name;
	bytes = store_read(LENT_DIRECTORY, target.text, size);
	if (bytes && *size > sizeof(hash)) {
		*size -= sizeof(hash);
		hash = hash_bytes(SFRAME_HASH_START, bytes, *size);
		if (!memcmp(bytes + *size, &hash, sizeof(hash))) {
			utimensat(AT_FDCWD, path, NULL, 0);
			utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
			free(path);
			return bytes;
		}
	}
	free(bytes);
	free(path);
	return NULL;
}

bool keep_lent(const struct lent_name *name, const void *bytes, size_t size)
{
	struct problem ignored = { 0 };
	char *whole;
	u64 hash;
	bool ok;

	if (size > MAX_FILE_SIZE)
		return false;
	hash = hash_bytes(SFRAME_HASH_START, bytes, size);
	whole = allocated(malloc(size + sizeof(hash)));
	memcpy(mempcpy(whole, bytes, size), &hash, sizeof(hash));
	ok = store_write(LENT_DIRECTORY, name->text, whole, size + sizeof(hash), &only_us, &ignored);
	free(whole);
	return ok;
}

/* Without the alias, the next run is only slower. */
void add_lent_alias(const struct lent_name *name, const struct lent_name *alias)
{
	char *path = format_string(LENT_DIRECTORY "/%s", alias->text);

	unlink(path);
	(void)!symlink(name->text, path);
	free(path);
}

struct kept {
	char *name;
	time_t used;
	u64 size;
};

static int by_recency(const void *a, const void *b)
{
	return COMPARE(((const struct kept *)b)->used, ((const struct kept *)a)->used);
}

void prune_lent_store(void)
{
	DIR *directory = opendir(LENT_DIRECTORY);
	VECTOR(struct kept) files = { 0 };
	const struct dirent *entry;
	struct stat status;
	u64 total = 0;

	if (!directory)
		return;
	while ((entry = readdir(directory)))
		if (!fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) && !S_ISDIR(status.st_mode))
			*vector_add(&files) = (struct kept){
				allocated(strdup(entry->d_name)), status.st_mtime, MAX(status.st_size, LEAST_LENT_SIZE)
			};

	vector_sort(&files, by_recency);
	vector_for_each(file, &files) {
		if (total + file->size <= MAX_STORE_SIZE)
			total += file->size;
		else
			unlinkat(dirfd(directory), file->name, 0);
		free(file->name);
	}
	free(files.items);
	closedir(directory);
}
