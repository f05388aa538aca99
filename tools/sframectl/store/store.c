// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "store/store.h"
#include "util/allocate.h"
#include "util/replace.h"

/* As ld.so does, go by the segments, and take the first. */
static bool find_build_id(struct sframe_key *key, const struct object *object, const GElf_Phdr *segment)
{
	const u8 *loaded = loaded_bytes(object, segment->p_vaddr, segment->p_filesz);
	size_t at = 0, name, id;
	Elf_Data *notes;
	GElf_Nhdr note;

	if (!loaded)
		return false;
	notes = elf_getdata_rawchunk(object->elf, loaded - object->bytes, segment->p_filesz,
				     segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	while (notes && (at = gelf_getnote(notes, at, &note, &name, &id))) {
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    !memcmp(loaded + name, "GNU", sizeof("GNU"))) {
			key->id = loaded + id;
			key->id_size = note.n_descsz;
			return true;
		}
	}
	return false;
}

bool store_key(struct sframe_key *key, const struct object *object)
{
	key->layout = sframe_layout(object->segments.items, object->segments.count);
	vector_for_each(segment, &object->segments)
		if (segment->p_type == PT_NOTE && find_build_id(key, object, segment))
			return (key->id_size >= sframe_shortest_id && key->id_size <= sframe_longest_id) ||
			       decline(object->problem, "its build id is not of 8 to 64 bytes");
	return decline(object->problem, "has no build id; link it with --build-id, or use 'sframectl add'");
}

const struct readers everyone = { .others = true }, only_us;

/* Every process has to reach the store, whatever our umask is. */
static bool make_directories(const char *directory)
{
	char *path = format_string("%s/", directory);
	mode_t usual = umask(022);
	bool ok = make_parents(path, 0755);

	umask(usual);
	free(path);
	return ok;
}

int store_open(const char *directory, struct problem *problem)
{
	int fd = make_directories(directory) ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (fd >= 0 && !access(directory, W_OK) && !flock(fd, LOCK_EX))
		return fd;
	fail(problem, "%s: %m", errno == EACCES && geteuid() ? "it takes root to write to the store" :
	     fd < 0 ? "cannot make the store" : "cannot write to the store");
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

bool store_sync(const char *directory, struct problem *problem)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = (fd >= 0 && (!fsync(fd) || errno == EINVAL)) || fail_errno(problem, "cannot write to the store");

	if (fd >= 0)
		close(fd);
	return ok;
}
