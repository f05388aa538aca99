// SPDX-License-Identifier: GPL-3.0-or-later
#include <search.h>
#include <stdio.h>

#include "profile/spaces.h"
#include "util/allocate.h"

#define MOST_ANCESTORS 8

static int by_pid(const void *a, const void *b)
{
	return COMPARE(((const struct space *)a)->pid, ((const struct space *)b)->pid);
}

struct space *find_space(struct spaces *spaces, pid_t pid)
{
	const struct space key = { .pid = pid };

	if (!spaces->last || spaces->last->pid != pid)
		spaces->last = find_or_copy(&key, sizeof(key), &spaces->by_pid, by_pid);
	return spaces->last;
}

static void free_space(void *space)
{
	free(((struct space *)space)->mappings.items);
	free(space);
}

void free_spaces(struct spaces *spaces)
{
	tdestroy(spaces->by_pid, free_space);
}

static void clear_space(struct space *space)
{
	free(space->mappings.items);
	*space = (struct space){ space->pid, space->parent, .nr_threads = space->nr_threads };
}

/* The index of the first mapping that ends above ADDR. */
static size_t first_above(const struct space *space, u64 addr)
{
	size_t low = 0, high = space->mappings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->mappings.items[middle].range.end <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool has_file_in(const struct space *space, u64 start, u64 end)
{
	const size_t index = first_above(space, start);

	return index < space->mappings.count && space->mappings.items[index].range.start < end;
}

/* One without a file only takes the place of others. */
static void add_mapping(struct space *space, const struct file_mapping *mapping)
{
	const size_t first = first_above(space, mapping->range.start), count = space->mappings.count;
	struct file_mapping *items = space->mappings.items, parts[3];
	size_t end = first, nr_parts = 0;

	while (end < count && items[end].range.start < mapping->range.end)
		end++;
	if (end > first && items[first].range.start < mapping->range.start) {
		parts[nr_parts] = items[first];
		parts[nr_parts++].range.end = mapping->range.start;
	}
	if (mapping->file)
		parts[nr_parts++] = *mapping;
	if (end > first && items[end - 1].range.end > mapping->range.end) {
		parts[nr_parts] = items[end - 1];
		parts[nr_parts].offset += mapping->range.end - items[end - 1].range.start;
		parts[nr_parts++].range.start = mapping->range.end;
	}
	if (end == first && !nr_parts)
		return;

	vector_extend(&space->mappings, ARRAY_SIZE(parts));
	items = space->mappings.items;
	memmove(items + first + nr_parts, items + end, (count - end) * sizeof(*items));
	memcpy(items + first, parts, nr_parts * sizeof(*items));
	space->mappings.count = count - (end - first) + nr_parts;
}

/* A 32-bit process has another vDSO than ours. */
static void take_mapping(struct spaces *spaces, const struct mmap2_body *body, size_t path_size, bool has_build_id)
{
	struct file_mapping mapping = { { body->start, body->start + body->size }, .offset = body->offset };
	struct file_identity identity = { .is_build_id = has_build_id };

	if (!memchr(body->path, '\0', path_size))
		return;
	memcpy(identity.bytes, body->identity, sizeof(identity.bytes));
	if ((body->path[0] == '/' && body->path[1] != '/') || (!strcmp(body->path, "[vdso]") && body->start > UINT32_MAX))
		mapping.file = find_file_object(spaces->objects, body->path, &identity);
	add_mapping(find_space(spaces, body->pid), &mapping);
}

static void take_name(struct spaces *spaces, const struct comm_body *body, size_t name_size, bool is_exec)
{
	struct space *space = find_space(spaces, body->pid);

	if (is_exec)
		clear_space(space);
	space->has_left_program |= is_exec;
	snprintf(space->name, sizeof(space->name), "%.*s", (int)name_size, body->name);
	space->root = 0;
}

/* perf makes up a birth for each thread that it finds, and then tells all of its process. */
static void take_birth(struct spaces *spaces, const struct fork_body *body, bool is_made_up)
{
	const struct space *parent = find_space(spaces, body->parent);
	struct space *child = find_space(spaces, body->pid);

	if (child == parent) {
		child->nr_threads += child->nr_threads && !is_made_up;
		return;
	}
	child->parent = body->parent;
	if (is_made_up)
		return;
	clear_space(child);
	child->nr_threads = 1;
	memcpy(child->name, parent->name, sizeof(child->name));
	vector_for_each(mapping, &parent->mappings)
		*vector_add(&child->mappings) = *mapping;
}

/* The last thread can still be sampled, on its way through the kernel. */
static void take_exit(struct space *space)
{
	if (!space->nr_threads || --space->nr_threads)
		return;
	free(space->mappings.items);
	memset(&space->mappings, 0, sizeof(space->mappings));
	space->generated = NULL;
	space->has_left_program = true;
}

void update_spaces(struct spaces *spaces, const struct event *event)
{
	const u32 type = event->header->type, flags = event->header->misc;
	const struct comm_body *comm = event->body;
	const struct fork_body *task = event->body;

	if (type == PERF_RECORD_MMAP2 && event->size > sizeof(struct mmap2_body))
		take_mapping(spaces, event->body, event->size - sizeof(struct mmap2_body), flags & PERF_RECORD_MISC_MMAP_BUILD_ID);
	else if (type == PERF_RECORD_COMM && event->size > sizeof(*comm) && comm->pid == comm->thread)
		take_name(spaces, comm, event->size - sizeof(*comm), flags & PERF_RECORD_MISC_COMM_EXEC);
	else if (type == PERF_RECORD_FORK && event->size >= sizeof(*task))
		take_birth(spaces, task, flags & PERF_RECORD_MISC_FORK_EXEC);
	else if (type == PERF_RECORD_EXIT && event->size >= sizeof(*task))
		take_exit(find_space(spaces, task->pid));
}

static void open_mapping(struct spaces *spaces, const struct space *space, const struct file_mapping *mapping)
{
	pid_t lineage[1 + MOST_ANCESTORS + 1] = { space->pid };

	for (int i = 0; i < MOST_ANCESTORS && lineage[i]; i++)
		lineage[i + 1] = find_space(spaces, lineage[i])->parent;
	open_file_object(mapping->file, lineage, &mapping->range);
}

struct code_object *find_file_code(struct spaces *spaces, struct space *space, u64 *addr)
{
	const size_t index = first_above(space, *addr);
	struct file_mapping *mapping = index < space->mappings.count ? &space->mappings.items[index] : NULL;

	if (!mapping || mapping->range.start > *addr)
		return NULL;
	if (!mapping->was_looked_at && mapping->file->kind == CODE_FILE && mapping->file->fd < 0)
		open_mapping(spaces, space, mapping);
	mapping->was_looked_at = true;
	if (mapping->file->kind == CODE_GENERATED)
		return NULL;
	*addr += mapping->offset - mapping->range.start;
	return mapping->file;
}
