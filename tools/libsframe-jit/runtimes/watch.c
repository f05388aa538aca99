// SPDX-License-Identifier: GPL-3.0-or-later
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "describe.h"
#include "directory.h"
#include "runtimes/luajit.h"
#include "runtimes/shadow.h"
#include "runtimes/watch.h"

/* More at a time is a reservation, or a program's text on its way to huge pages. */
#define MOST_WATCHED_BYTES (4 << 20)

/* New code can end in zeros, which look like no change. */
#define LONGEST_INSTRUCTION 15

/* The target of a jump. */
#define LONGEST_PATCH 4

/* It guards the shadows and the arenas, and is taken before the directory's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct range) arenas;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static __attribute__((constructor(DIRECTORY_PRIORITY + 1))) void prepare_for_fork(void)
{
	pthread_atfork(take_lock, release_lock, release_lock);
}

static struct range pages_of(const void *start, size_t size)
{
	u64 addr = (uintptr_t)start;

	return (struct range){ addr - addr % SHADOW_PAGE, roundup(addr + size, SHADOW_PAGE) };
}

/* A file's pages, and shared ones, can change unseen.  A loaded object has a table of its own. */
static bool can_be_watched(struct range pages)
{
	struct procmap_query query = { .size = sizeof(query), .vma_end = pages.start };
	struct dl_find_object object;
	bool is_fit;
	int maps;

	if (!_dl_find_object((void *)(uintptr_t)pages.start, &object))
		return false;
	maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	if (maps < 0)
		return false;
	do {
		query.query_addr = query.vma_end;
		is_fit = !ioctl(maps, PROCMAP_QUERY, &query) && !query.inode;
	} while (is_fit && query.vma_end < pages.end);
	close(maps);
	return is_fit;
}

static bool begin_watching(struct range pages)
{
	if (pages.end - pages.start > MOST_WATCHED_BYTES)
		return false;
	for (u64 addr = pages.start; addr < pages.end; addr += SHADOW_PAGE)
		if (!find_shadow(addr))
			return can_be_watched(pages) && add_shadows(pages);
	return true;
}

static void describe_anew(struct range range, bool has_traces)
{
	u8 *bytes = malloc(range.end - range.start);
	const struct code code = { bytes, range.start, range.end - range.start };
	struct pieces pieces = { 0 };

	if (bytes) {
		read_shadows(range, bytes);
		if (has_traces)
			describe_traces(&pieces, &code);
		else
			describe_instructions(&pieces, &code, false);
	}
	replace_pieces(range, &pieces);
	free(bytes);
}

/* What a runtime has told is for it to take back. */
static void describe_untold(struct range range, bool has_traces)
{
	struct range piece = { range.start, range.start };
	bool is_told;

	while (piece.end < range.end && find_piece((struct range){ piece.end, range.end }, &piece, &is_told)) {
		if (!is_told)
			continue;
		if (piece.start > range.start)
			describe_anew((struct range){ range.start, piece.start }, has_traces);
		range.start = piece.end;
	}
	if (range.start < range.end)
		describe_anew(range, has_traces);
}

static u64 start_of_changed_code(u64 first)
{
	struct range piece;
	bool is_told;

	return find_piece((struct range){ first, first + 1 }, &piece, &is_told) ? piece.start : first;
}

static u64 end_of_changed_code(u64 end)
{
	struct range piece;
	bool is_told;

	if (!find_piece((struct range){ end - 1, end + LONGEST_INSTRUCTION }, &piece, &is_told))
		return end + LONGEST_INSTRUCTION;
	return piece.start < end ? piece.end : piece.start;
}

/* LuaJIT only ever patches the jumps of a trace.  Anything more replaces one that it has given up. */
static void follow_change_to_traces(const struct change *change)
{
	if (change->longest_streak > LONGEST_PATCH)
		describe_untold((struct range){ change->range.start, end_of_changed_code(change->range.end) }, true);
}

static void follow_changes(const struct change *change, const struct change *end)
{
	while (change < end) {
		struct range range = { 0 };

		if (find_shadow(change->range.start)->has_traces) {
			follow_change_to_traces(change++);
			continue;
		}
		range.start = start_of_changed_code(change->range.start);
		do
			range.end = end_of_changed_code(change++->range.end);
		while (change < end && change->range.start < range.end);
		describe_untold(range, false);
	}
}

static void stop_watching(struct range pages)
{
	size_t kept = 0;

	remove_shadows(pages);
	remove_pieces(pages);
	vector_for_each(arena, &arenas)
		if (arena->end <= pages.start || arena->start >= pages.end)
			arenas.items[kept++] = *arena;
	arenas.count = kept;
}

/* Return false if the pages could not be looked at. */
static bool look_at(struct range pages)
{
	struct changes changes = { 0 };

	update_shadows(pages, &changes);
	if (!changes.list.failed && changes.list.count)
		follow_changes(changes.list.items, changes.list.items + changes.list.count);
	free(changes.list.items);
	return !changes.list.failed;
}

void look_at_code(const void *start, size_t size)
{
	struct range pages = pages_of(start, size);

	take_lock();
	if ((!begin_watching(pages) || !look_at(pages)) && has_shadow(pages))
		stop_watching(pages);
	release_lock();
}

void forget_code(const void *start, size_t size)
{
	struct range pages = pages_of(start, size);

	if (!has_shadow(pages))
		return;
	take_lock();
	stop_watching(pages);
	release_lock();
}

void add_arena(const void *start, size_t size)
{
	struct range pages = pages_of(start, size);

	take_lock();
	if (begin_watching(pages))
		vector_push(&arenas, pages);
	release_lock();
}

void look_at_arenas(void)
{
	take_lock();
	for (size_t i = arenas.count; i--;)
		if (!look_at(arenas.items[i]))
			stop_watching(arenas.items[i]);
	release_lock();
}

void watch_traces(struct range area)
{
	struct range pages = pages_of((const void *)(uintptr_t)area.start, area.end - area.start);

	take_lock();
	if (begin_watching(pages))
		for (u64 addr = pages.start; addr < pages.end; addr += SHADOW_PAGE)
			find_shadow(addr)->has_traces = true;
	release_lock();
}
