// SPDX-License-Identifier: GPL-3.0-or-later
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lend/sandbox.h"
#include "process/process.h"
#include "profile/objects.h"
#include "util/allocate.h"

/* In a struct file_identity. */
enum { BUILD_ID_SIZE = 0, BUILD_ID = 4, INODE = 8 };

struct code_object *add_code_object(struct code_objects *objects, enum code_kind kind, const char *path)
{
	struct code_object *object = allocated(malloc(sizeof(*object)));

	*vector_add(&objects->list) = object;
	*object = (struct code_object){ kind, objects->list.count, allocated(strdup(path)), .fd = -1 };
	return object;
}

static int by_identity(const void *left, const void *right)
{
	const struct code_object *a = left, *b = right;

	return memcmp(&a->identity, &b->identity, sizeof(a->identity)) ?: strcmp(a->path, b->path);
}

struct code_object *find_file_object(struct code_objects *objects, const char *path, const struct file_identity *identity)
{
	const struct code_object key = { .path = (char *)path, .identity = *identity };
	struct code_object **found = tfind(&key, &objects->files, by_identity), *file;

	if (found)
		return *found;
	file = add_code_object(objects, strcmp(path, "[vdso]") ? CODE_FILE : CODE_VDSO, path);
	file->identity = *identity;
	allocated(tsearch(file, &objects->files, by_identity));
	return file;
}

static void keep(void *object __attribute__((unused)))
{
}

void free_code_objects(struct code_objects *objects)
{
	tdestroy(objects->files, keep);
	vector_for_each(object, &objects->list) {
		if ((*object)->fd >= 0)
			close((*object)->fd);
		free((*object)->path);
		free((*object)->build_id);
		free(*object);
	}
	free(objects->list.items);
}

static bool has_build_id(int fd, const struct file_identity *identity)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const ssize_t wanted = identity->bytes[BUILD_ID_SIZE];
	const void *id;
	const bool has = elf && wanted <= (ssize_t)sizeof(identity->bytes) - BUILD_ID &&
			 dwelf_elf_gnu_build_id(elf, &id) >= wanted && !memcmp(id, identity->bytes + BUILD_ID, wanted);

	elf_end(elf);
	return has;
}

/* Look first: opening a device can have effects.  btrfs and overlayfs give stat() another device number than perf. */
static int open_if_same(const struct code_object *file, char *path)
{
	const struct file_identity *identity = &file->identity;
	int found = open(path, O_PATH | O_CLOEXEC), fd = -1;
	struct stat status;
	u64 inode;

	free(path);
	if (found < 0)
		return -1;
	memcpy(&inode, identity->bytes + INODE, sizeof(inode));
	if (!fstat(found, &status) && S_ISREG(status.st_mode) && (identity->is_build_id || status.st_ino == inode))
		fd = reopen(found, O_RDONLY | O_NONBLOCK);
	close(found);
	if (fd < 0 || !identity->is_build_id || has_build_id(fd, identity))
		return fd;
	close(fd);
	return -1;
}

/* The first way also leads to a file that has been deleted, but only root can go it.  An ancestor may share a container. */
void open_file_object(struct code_object *file, const pid_t *lineage, const struct range *mapping)
{
	char magic[SELFMAG];

	file->fd = open_if_same(file, format_string("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, *lineage, mapping->start,
						    mapping->end));
	for (; file->fd < 0 && *lineage; lineage++)
		file->fd = open_if_same(file, format_string("/proc/%d/root%s", *lineage, file->path));
	if (file->fd < 0)
		file->fd = open_if_same(file, allocated(strdup(file->path)));

	/* Some JIT compilers put their code into a memfd, to map it twice. */
	if (file->fd < 0 ? !is_of_file(&(struct mapping){ .path = file->path }) :
	    pread(file->fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG))
		file->kind = CODE_GENERATED;
}

/* A runtime in a container writes its perf map there, under the id that it has there. */
void open_generated_object(struct code_object *generated, pid_t pid, double guessed_start)
{
	char *process = format_string("/proc/%d", pid), *path = format_string("%s/root/tmp", process);
	struct stat theirs, ours;

	generated->pid = pid;
	generated->inner_pid = innermost_pid(pid);
	generated->user = stat(process, &theirs) ? geteuid() : theirs.st_uid;
	generated->start_time = start_time_of(pid) ?: guessed_start;
	if (!lstat(path, &theirs) && (stat("/tmp", &ours) || theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino))
		generated->fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	free(path);
	free(process);
}
