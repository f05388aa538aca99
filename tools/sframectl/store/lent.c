// SPDX-License-Identifier: GPL-3.0-or-later
/* A file is its bytes and then their hash.  An alias is a symbolic link.  No lock is needed. */
#include <fcntl.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "store/lent.h"
#include "store/stamp.h"
#include "util/allocate.h"
#include "util/hash.h"

#ifndef STATX_MNT_ID_UNIQUE
#define STATX_MNT_ID_UNIQUE 0x4000U
#endif

#define MAX_STORE_SIZE (1ULL << 30)
#define MAX_FILE_SIZE (MAX_STORE_SIZE / 4)

static struct lent_name name_of(char kind, const void *bytes, size_t size)
{
	const uint64_t prefix[] = { maker_stamp(), kind };
	struct lent_name name = { 0 };
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct sha256_ctx hash;

	sha256_init(&hash);
	sha256_update(&hash, sizeof(prefix), (const uint8_t *)prefix);
	sha256_update(&hash, size, bytes);
	sha256_digest(&hash, sizeof(digest), digest);
	base16_encode_update(name.text, sizeof(digest), digest);
	return name;
}

struct lent_name name_of_contents(const void *bytes, size_t size)
{
	return name_of('c', bytes, size);
}

/*
 * Images with fixed times repeat all that stat() says, and numbers of devices are used again.
 * So here a stamp holds only for one mount, in one run of the kernel.  It also holds only for
 * one inode, since a user can choose a size and a time that give another file's stamp.
 */
bool name_of_stamp(struct lent_name *name, int file, const struct stat *status, uint64_t offset)
{
	struct { uint64_t stamp, device, inode, offset, mount; char boot[40]; } key = {
		.stamp = stamp_of(status), .device = status->st_dev, .inode = status->st_ino, .offset = offset,
	};
	int boot = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	bool has_boot = read(boot, key.boot, sizeof(key.boot)) > 0;
	struct statx mount;

	close(boot);
	if (!has_boot || statx(file, "", AT_EMPTY_PATH, STATX_MNT_ID_UNIQUE, &mount) ||
	    !(mount.stx_mask & STATX_MNT_ID_UNIQUE))
		return false;
	key.mount = mount.stx_mnt_id;
	*name = name_of('s', &key, sizeof(key));
	return true;
}

void *read_lent(const struct lent_name *name, size_t *size)
{
	char *path = format_string(LENT_DIRECTORY "/%s", name->text), *bytes;
	struct lent_name target = { 0 };
	uint64_t hash;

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
	uint64_t hash;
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
	const char *name;
	time_t used;
	uint64_t size;
};

static int by_recency(const void *a, const void *b)
{
	return COMPARE(((const struct kept *)b)->used, ((const struct kept *)a)->used);
}

void prune_lent_store(void)
{
	VECTOR(struct kept) files = { 0 };
	struct problem ignored = { 0 };
	path_list names = { 0 };
	struct stat status;
	uint64_t total = 0;

	store_list(LENT_DIRECTORY, &names, &ignored);
	vector_for_each(name, &names)
		if (store_stat(LENT_DIRECTORY, *name, &status))
			*vector_add(&files) = (struct kept){ *name, status.st_mtime, MAX(status.st_size, LEAST_LENT_SIZE) };

	vector_sort(&files, by_recency);
	vector_for_each(file, &files) {
		if (total + file->size <= MAX_STORE_SIZE)
			total += file->size;
		else
			store_remove(LENT_DIRECTORY, file->name);
	}
	free(files.items);
	free_paths(&names);
}
