// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "replace.h"
#include "store.h"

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

int store_open(const char *directory, struct problem *problem)
{
	char *inside = format_string("%s/", directory);
	mode_t usual = umask(022);
	int fd = make_parents(inside) ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	/* make_parents() passes over what it may not make, so ask for the true cause. */
	if (fd < 0 && errno == ENOENT && !mkdir(directory, 0755))
		fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0 && (access(directory, W_OK) || flock(fd, LOCK_EX))) {
		fail_errno(problem, "cannot write to the store");
		close(fd);
		fd = -1;
	} else if (fd < 0) {
		fail_errno(problem, "cannot make the store");
	}
	umask(usual);
	free(inside);
	return fd;
}

static char *read_file(const char *path, int flags, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
	struct stat status;
	char *bytes = NULL;
	FILE *file;

	if (fd < 0)
		return NULL;
	file = allocated(fdopen(fd, "r"));
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size <= UINT32_MAX) {
		bytes = allocated(malloc(status.st_size + 1));
		*size = fread(bytes, 1, status.st_size, file);
		bytes[*size] = '\0';
	}
	fclose(file);
	return bytes;
}

char *store_read(const char *directory, const char *name, size_t *size)
{
	char *path = format_string("%s/%s", directory, name), *bytes = read_file(path, O_NOFOLLOW, size);

	free(path);
	return bytes;
}

static bool write_new(const char *path, const char *bytes, size_t size, mode_t mode, struct problem *problem)
{
	struct replacement replacement;
	bool ok = replacement_begin(&replacement, path, problem);

	for (ssize_t written; ok && size; bytes += written, size -= written) {
		written = write(replacement.fd, bytes, size);
		ok = written > 0 || fail_errno(problem, "cannot write to the store");
	}
	/* No rename() replaces a directory. */
	rmdir(path);
	ok = ok && (!fchmod(replacement.fd, mode) || fail_errno(problem, "cannot write to the store")) &&
	     replacement_install(&replacement, path, problem);
	replacement_end(&replacement);
	return ok;
}

bool store_write(const char *directory, const char *name, const void *bytes, size_t size, mode_t mode,
		 struct problem *problem)
{
	char *path = format_string("%s/%s", directory, name);
	struct stat status;
	size_t old_size;
	char *old = read_file(path, O_NOFOLLOW, &old_size);
	bool ok = old && old_size == size && !memcmp(old, bytes, size) && !stat(path, &status) &&
		  (status.st_mode & mode) == mode;

	ok = ok || write_new(path, bytes, size, mode, problem);
	free(old);
	free(path);
	return ok;
}

u64 hash_bytes(u64 hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = sframe_hash(hash, ((const u8 *)bytes)[i]);
	return hash;
}

bool stored_table_fits(const char *path, const struct object *object)
{
	struct sframe_memory memory = { 0 };
	char *bytes = read_file(path, 0, &memory.size);
	struct sframe_table table;
	struct sframe_key key;
	bool fits = false;
	u64 start;
	u32 size;

	if (bytes && store_key(&key, object)) {
		memory.bytes = bytes;
		memory.addr = sframe_key_address(&key);
		fits = sframe_open(&table, &memory, memory.addr, memory.size) == SFRAME_OK &&
		       sframe_entry_bounds(&table, 0, &start, &size) && is_code(object, start, size);
	}
	free(bytes);
	return fits;
}
