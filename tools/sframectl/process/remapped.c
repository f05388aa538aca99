// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Lying next to a file's mappings proves nothing, since generated code does
 * that too.  So the file's program headers say where its text belongs.
 */
#include <stdlib.h>

#include "process/remapped.h"

/* The first executable mapping that ends after ADDR, or else the end of them all. */
static struct mapping *first_after(const struct process *process, u64 addr)
{
	size_t low = 0, high = process->mappings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (process->mappings.items[middle].end <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return process->mappings.items + low;
}

/* The next executable mapping that reaches between START and END, and is not of FILE's file. */
static struct mapping *next_stranger(const struct process *process, const struct mapping *file,
				     u64 start, u64 end)
{
	const struct mapping *last = process->mappings.items + process->mappings.count;

	for (struct mapping *mapping = first_after(process, start);
	     start < end && mapping < last && mapping->start < end; mapping++)
		if (strcmp(mapping->path, file->path))
			return mapping;
	return NULL;
}

static void claim_text(const struct process *process, const struct mapping *file, u64 start, u64 end)
{
	for (struct mapping *stranger; (stranger = next_stranger(process, file, start, end)); start = stranger->end)
		stranger->text_of = file;
}

/* Is every segment but the text where it would be if FILE's object had been loaded with BIAS? */
static bool is_loaded_with(const struct process *process, const struct mapping *file,
			   const struct object *object, u64 bias)
{
	vector_for_each(segment, &object->segments) {
		u64 addr = bias + segment->p_vaddr;
		const struct mapping *there;

		if (segment->p_type != PT_LOAD || segment->p_flags & PF_X || !segment->p_filesz)
			continue;
		there = find_file_mapping(process, addr);
		if (!there || strcmp(there->path, file->path) ||
		    there->offset + (addr - there->start) != segment->p_offset)
			return false;
	}
	return true;
}

/* Segments can share a page of the file, so try each that FILE can be a mapping of. */
bool find_bias(const struct process *process, const struct mapping *file, const struct object *object, u64 *bias)
{
	vector_for_each(segment, &object->segments) {
		if (segment->p_type != PT_LOAD || file->offset >= segment->p_offset + segment->p_filesz ||
		    segment->p_offset >= file->offset + (file->end - file->start))
			continue;
		*bias = file->start - file->offset + segment->p_offset - segment->p_vaddr;
		if (is_loaded_with(process, file, object, *bias))
			return true;
	}
	return false;
}

static void claim_by_headers(const struct process *process, const struct mapping *file, const char *path)
{
	struct problem problem = { 0 };
	struct object object;
	u64 bias;

	if (object_open(&object, path, &problem) && find_bias(process, file, &object, &bias))
		vector_for_each(segment, &object.segments)
			if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
				claim_text(process, file, bias + segment->p_vaddr,
					   bias + segment->p_vaddr + segment->p_memsz);
	object_close(&object);
}

/* Without the file, all there is to go by is a hole in what was one mapping of it. */
static void claim_hole(const struct process *process, const struct mapping *file, const struct mapping *next)
{
	if (is_hole_between(file, next))
		claim_text(process, file, file->end, next->start);
}

void find_remapped_text(struct process *process)
{
	const struct mapping *first = process->files.items;

	vector_for_each(file, &process->files) {
		bool is_last = file == first + process->files.count - 1;
		char *path;

		/* Spare the files that have no other code beside them. */
		if (!next_stranger(process, file, file > first ? file[-1].start : 0,
				   is_last ? UINT64_MAX : file[1].end))
			continue;
		path = mapped_file(process, file);
		if (path)
			claim_by_headers(process, file, path);
		else if (!is_last)
			claim_hole(process, file, file + 1);
		free(path);
	}
}
