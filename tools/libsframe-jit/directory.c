// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Neighbouring pieces form a chunk, which has one table and is one range of the kernel's.
 * A table never changes: the chunks that a change touches are taken apart and made again.
 *
 * A chunk spans no page without code.  Such a page could be unmapped without our
 * being told, which would end the range, or could be a library's.
 */
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <sys/param.h>
#include <sys/stacktrace.h>

#include "directory.h"

#define SMALLEST_PAGE 4096

/* A chunk's weight stands for the time to make its table.  It takes no neighbour once it is full. */
#define WEIGHT_OF_PIECE 96
#define FULL_WEIGHT 8192
#define MOST_WEIGHT (FULL_WEIGHT * 3 / 2)

struct chunk {
	struct range span;	/* First, so that a range serves as a key. */
	struct piece *pieces;
	size_t weight;
	void *table;
	struct chunk *next_old;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *chunks;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static __attribute__((constructor)) void prepare_for_fork(void)
{
	pthread_atfork(take_lock, release_lock, release_lock);
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct chunk *any_chunk_in(struct range range)
{
	struct chunk **found = range.start < range.end ? tfind(&range, &chunks, compare_ranges) : NULL;

	return found ? *found : NULL;
}

static struct chunk *lowest_chunk_in(struct range range)
{
	struct chunk *lowest = NULL;

	for (struct chunk *chunk; (chunk = any_chunk_in(range)); range.end = chunk->span.start)
		lowest = chunk;
	return lowest;
}

static struct chunk *highest_chunk_in(struct range range)
{
	struct chunk *highest = NULL;

	for (struct chunk *chunk; (chunk = any_chunk_in(range)); range.start = chunk->span.end)
		highest = chunk;
	return highest;
}

/* Code that begins below this shares a page with what ends at END, or has the next one. */
static u64 reach_above(u64 end)
{
	return roundup(end, SMALLEST_PAGE) + SMALLEST_PAGE;
}

static struct chunk *neighbour_with_room(struct range range)
{
	u64 reach_below = MAX(range.start - range.start % SMALLEST_PAGE, SMALLEST_PAGE) - SMALLEST_PAGE;
	struct chunk *chunk = highest_chunk_in((struct range){ reach_below, range.start });

	if (!chunk || chunk->weight >= FULL_WEIGHT)
		chunk = lowest_chunk_in((struct range){ range.end, reach_above(range.end) });
	return chunk && chunk->weight < FULL_WEIGHT ? chunk : NULL;
}

static size_t weight_of(const struct piece *piece)
{
	return WEIGHT_OF_PIECE + piece_size(piece);
}

static int call_kernel(int op, const struct chunk *chunk, size_t table_size, u32 flags)
{
	struct stacktrace_sframe entry = {
		.table_start = (uintptr_t)chunk->table, .table_length = table_size, .flags = flags,
		.text_start = chunk->span.start, .text_length = chunk->span.end - chunk->span.start,
	};

	return stacktrace_setup(op, (uintptr_t)&entry, 1, sizeof(entry), 0) < 0 ? -errno : entry.result;
}

static int register_chunk(struct piece *pieces)
{
	struct chunk *chunk = malloc(sizeof(*chunk));
	int error = -ENOMEM;
	size_t size;

	if (!chunk)
		return error;
	*chunk = (struct chunk){ pieces->range, pieces, .table = make_table(pieces, &size) };
	for (const struct piece *piece = pieces; piece; piece = piece->next) {
		chunk->span.end = piece->range.end;
		chunk->weight += weight_of(piece);
	}

	if (chunk->table && tsearch(chunk, &chunks, compare_ranges)) {
		error = call_kernel(STACKTRACE_REGISTER_SFRAME_BATCH, chunk, size, STACKTRACE_SFRAME_GENERATED);
		if (!error)
			return 0;
		tdelete(chunk, &chunks, compare_ranges);
	}
	free(chunk->table);
	free(chunk);
	return error;
}

static struct piece *cut_after(struct piece *last)
{
	struct piece *rest = last->next;

	last->next = NULL;
	return rest;
}

static struct piece *last_of_chunk(struct piece *piece)
{
	struct piece *last_if_cut = NULL;
	size_t weight = weight_of(piece);

	for (; piece->next && piece->next->range.start < reach_above(piece->range.end); piece = piece->next) {
		if (!last_if_cut && weight >= FULL_WEIGHT)
			last_if_cut = piece;
		weight += weight_of(piece->next);
		if (weight > MOST_WEIGHT)
			return last_if_cut ?: piece;
	}
	return piece;
}

/* Some of the code has been unmapped, or has a table of the program's own.  Keep the rest. */
static int register_apart(struct piece *piece, struct range new)
{
	int first_error = 0;

	for (struct piece *rest; piece; piece = rest) {
		int error;

		rest = cut_after(piece);
		error = register_chunk(piece);
		if (error && !compare_ranges(&piece->range, &new))
			first_error = first_error ?: error;
		if (error)
			free(piece);
	}
	return first_error;
}

static int register_pieces(struct piece *pieces, struct range new)
{
	int first_error = 0;

	for (struct piece *rest; pieces; pieces = rest) {
		int error;

		rest = cut_after(last_of_chunk(pieces));
		error = register_chunk(pieces);
		if (error == -EFAULT || error == -EEXIST)
			error = register_apart(pieces, new);
		else if (error)
			free_pieces(pieces);
		first_error = first_error ?: error;
	}
	return first_error;
}

/* Return a list, in order, of the chunks that a change to RANGE is to make again. */
static struct chunk *take_chunks(struct range range, bool needs_room)
{
	struct chunk *first = NULL;

	for (struct chunk *chunk; (chunk = highest_chunk_in(range)); first = chunk) {
		tdelete(chunk, &chunks, compare_ranges);
		chunk->next_old = first;
	}
	if (!first && needs_room && (first = neighbour_with_room(range))) {
		tdelete(first, &chunks, compare_ranges);
		first->next_old = NULL;
	}
	return first;
}

/* Return the pieces of OLD outside CLEARED, with NEW among them.  Set HAS_DROPPED if there were others. */
static struct piece *merge_pieces(const struct chunk *old, struct range cleared, const struct pieces *new)
{
	struct piece *below = NULL, **below_end = &below, *above = NULL, **above_end = &above;

	for (; old; old = old->next_old) {
		for (struct piece *piece = old->pieces, *next; piece; piece = next) {
			int side = compare_ranges(&piece->range, &cleared);
			struct piece ***end = side < 0 ? &below_end : &above_end;

			next = cut_after(piece);
			if (side) {
				**end = piece;
				*end = &piece->next;
			} else {
				free(piece);
			}
		}
	}
	if (new->last)
		new->last->next = above;
	*below_end = new->first ?: above;
	return below;
}

/* A table that the kernel could not let go of has to stay. */
static void free_old_chunks(struct chunk *chunk)
{
	for (struct chunk *next; chunk; chunk = next) {
		bool is_supplanted = any_chunk_in(chunk->span);

		if (is_supplanted || call_kernel(STACKTRACE_UNREGISTER_SFRAME_BATCH, chunk, 0, 0) != -ENOMEM)
			free(chunk->table);
		next = chunk->next_old;
		free(chunk);
	}
}

static const struct piece *lowest_piece_in(struct range range)
{
	for (const struct chunk *chunk; (chunk = lowest_chunk_in(range)); range.start = chunk->span.end)
		for (const struct piece *piece = chunk->pieces; piece; piece = piece->next)
			if (!compare_ranges(&piece->range, &range))
				return piece;
	return NULL;
}

int replace_pieces(struct range cleared, const struct pieces *pieces)
{
	int saved_errno = errno, error = 0;

	take_lock();
	if (pieces->first || lowest_piece_in(cleared)) {
		struct chunk *old = take_chunks(cleared, pieces->first);
		struct piece *all = merge_pieces(old, cleared, pieces);

		error = register_pieces(all, cleared);
		free_old_chunks(old);
	}
	release_lock();
	errno = saved_errno;
	return pieces->error ?: error;
}

void remove_pieces(struct range cleared)
{
	replace_pieces(cleared, &(struct pieces){ 0 });
}
