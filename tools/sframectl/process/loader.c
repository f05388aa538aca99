// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <libgen.h>

#include "dl-sframe-format.h"
#include "process/loader.h"
#include "store/omissions.h"
#include "util/allocate.h"

/* Only a loader that was built to register tables has the store's name in it. */
static enum loader_kind kind_of(const struct object *loader)
{
	if (is_static(loader))
		return LOADER_NONE;
	return memmem(loader->bytes, loader->size, SFRAME_STORE_DIRECTORY, sizeof(SFRAME_STORE_DIRECTORY)) ?
	       LOADER_OURS : LOADER_FOREIGN;
}

/* A process without an interpreter is static, or was started by naming its loader. */
enum loader_kind find_loader_kind(const struct process *process)
{
	const struct mapping *mapping = find_file_mapping(process, process->loader_base ?: process->entry_point);
	char *path = mapping ? mapped_file(process, mapping) : NULL;
	enum loader_kind kind = LOADER_UNKNOWN;
	struct problem ignored = { 0 };
	struct object loader;

	if (!path)
		return kind;
	if (object_open(&loader, path, &ignored))
		kind = kind_of(&loader);
	object_close(&loader);
	free(path);
	return kind;
}

/* Before there is a store, go by the nearest directory above it. */
bool shares_our_store(const struct process *process)
{
	char store[] = SFRAME_STORE_DIRECTORY, *directory = store, *path;
	struct stat ours = { 0 }, theirs;
	bool shares;

	while (stat(directory, &ours) && directory[1])
		directory = dirname(directory);
	path = format_string("/proc/%d/root%s", process->thread, directory);
	shares = stat(path, &theirs) ? !means_gone(errno) : ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
	free(path);
	return shares;
}

static bool is_of_file_at(const struct process *process, const struct mapping *mapping, uint64_t addr)
{
	const struct mapping *other = find_file_mapping(process, addr);

	return other && other->device == mapping->device && other->inode == mapping->inode;
}

bool has_registered_library(const struct process *process)
{
	vector_for_each(mapping, &process->mappings)
		if (mapping->registration == REGISTERED && is_of_file(mapping) &&
		    !is_of_file_at(process, mapping, process->loader_base) &&
		    !is_of_file_at(process, mapping, process->entry_point))
			return true;
	return false;
}
