// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdarg.h>
#include <stdio.h>

#include "digest.h"
#include "runtimes/kinds.h"
#include "util/allocate.h"

/* A process gets the names of the first that it has. */
static const struct runtime_kind *const kinds[] = { &cpython, &hotspot, &php };

static const struct runtime_kind *kind_of(const struct runtime *runtime)
{
	return runtime->state == RUNTIME_FOUND && runtime->kind < ARRAY_SIZE(kinds) ? kinds[runtime->kind] : NULL;
}

enum runtime_state not_known(struct problem *problem, const char *format, ...)
{
	char what[LONGEST_NAME];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	fail(problem, "%s is not known, so it has only native frames", what);
	return RUNTIME_NONE;
}

void seek_runtime(struct runtime *runtime, struct snapshot *memory, const u64 *images, size_t nr_images,
		  u64 thread_pointer, struct problem *problem)
{
	const u64 salt = runtime->lent.salt;

	*runtime = (struct runtime){ .state = RUNTIME_NONE };
	for (size_t i = 0; i < nr_images && runtime->state == RUNTIME_NONE; i++) {
		struct image image;

		trim_snapshot(memory);
		if (!open_image(&image, memory, images[i]))
			continue;
		for (u32 kind = 0; kind < ARRAY_SIZE(kinds) && runtime->state == RUNTIME_NONE; kind++) {
			*runtime = (struct runtime){ .state = RUNTIME_NONE, .kind = kind };
			if (find_symbol(&image, kinds[kind]->symbol).start)
				runtime->state = kinds[kind]->describe(runtime, &image, thread_pointer, problem);
		}
	}
	runtime->lent.salt = salt;
}

static u64 follow_path(struct snapshot *memory, u64 value, const struct stacktrace_path *path)
{
	for (u32 nr = 0; nr < min(path->nr_loads, (u32)STACKTRACE_MAX_LOADS) && value; nr++)
		value = read_word(memory, value + path->offsets[nr]);
	return value & path->mask;
}

u64 name_of_function(const struct runtime *runtime, struct snapshot *memory, u64 function)
{
	const struct stacktrace_runtime *lent = &runtime->lent;
	u64 sum = sframe_mix(0, lent->salt ^ (function & lent->address_mask));

	for (u32 nr = 0; nr < min(lent->nr_marks, (u32)STACKTRACE_MAX_MARKS); nr++) {
		const u64 mark = follow_path(memory, function, &lent->marks[nr]);

		if (!nr && !mark)
			return 0;
		sum = sframe_mix(sum, mark);
	}
	return sframe_name_of(sum);
}

void add_name(name_list *names, u64 start, u32 size, const char *format, ...)
{
	struct name_head head = { start, size, 0 };
	char text[4 * LONGEST_NAME];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	head.length = strlen(text);
	memcpy(mempcpy(vector_extend(names, sizeof(head) + head.length), &head, sizeof(head)), text, head.length);
}

static void name_miss(const struct runtime *runtime, struct snapshot *memory, const struct stacktrace_miss *miss,
		      name_list *names)
{
	trim_snapshot(memory);
	if (miss->flags & STACKTRACE_MISS_NAME && name_of_function(runtime, memory, miss->hint) == miss->addr)
		kind_of(runtime)->name(runtime, memory, miss->hint, miss->addr, names);
}

/*
 * A function can be freed while its parts are being read.  It was there before the first reading,
 * when a walk saw it.  If a second one finds the same, it has been there all through the first.
 */
void name_misses(const struct runtime *runtime, struct snapshot *memory, const struct stacktrace_miss *misses,
		 size_t count, name_list *names)
{
	size_t *ends = allocated(calloc(count + 1, sizeof(*ends)));
	name_list first = { 0 };

	for (size_t i = 0; i < count && kind_of(runtime); i++) {
		name_miss(runtime, memory, &misses[i], &first);
		ends[i + 1] = first.count;
	}
	free_snapshot(memory);
	for (size_t i = 0; i < count; i++) {
		const size_t before = names->count, size = ends[i + 1] - ends[i];

		if (!size)
			continue;
		name_miss(runtime, memory, &misses[i], names);
		if (names->count - before != size || memcmp(names->items + before, first.items + ends[i], size))
			names->count = before;
	}
	free_snapshot(memory);
	free(first.items);
	free(ends);
}

void guide_to_page(const struct runtime *runtime, struct snapshot *memory, struct page_guide *guide, name_list *names)
{
	trim_snapshot(memory);
	if (kind_of(runtime) && kind_of(runtime)->guide)
		kind_of(runtime)->guide(runtime, memory, guide, names);
}
