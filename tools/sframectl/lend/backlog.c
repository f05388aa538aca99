// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A job starts from nothing, and its table for a page replaces the last.  So it is also
 * given the page's earlier misses, which may be all that says where an instruction begins.
 */
#include <sys/param.h>

#include "lend/backlog.h"
#include "live/answer.h"
#include "util/allocate.h"

#define MOST_PAGES_PER_JOB 12

enum stage { ANSWERED, WAITING, IN_HAND };

/* A miss that is in hand has been noted before its answer was there. */
void keep_miss(struct backlog *backlog, const struct stacktrace_miss *miss)
{
	size_t at = 0;
	u8 repeats;

	while (at < backlog->count && backlog->misses[at].addr != miss->addr)
		at++;
	if (at < backlog->count && backlog->stages[at] == IN_HAND)
		return;
	repeats = at < backlog->count && backlog->stages[at] == WAITING ? MIN(backlog->repeats[at] + 1, UINT8_MAX) : 1;
	if (at < backlog->count || backlog->count == MOST_MISSES_KEPT) {
		at %= backlog->count--;
		memmove(backlog->misses + at, backlog->misses + at + 1, (backlog->count - at) * sizeof(*miss));
		memmove(backlog->stages + at, backlog->stages + at + 1, backlog->count - at);
		memmove(backlog->repeats + at, backlog->repeats + at + 1, backlog->count - at);
	}
	backlog->misses[backlog->count] = *miss;
	backlog->repeats[backlog->count] = repeats;
	backlog->stages[backlog->count++] = WAITING;
}

bool has_waiting(const struct backlog *backlog)
{
	return memchr(backlog->stages, WAITING, backlog->count);
}

/* Each that is not of a page counts as being in page 0, which comes first. */
static u64 page_of(const struct stacktrace_miss *miss)
{
	return is_of_page(miss) ? page_start(miss->addr) : 0;
}

struct wanted_page {
	u64 start;
	size_t weight, newest;
};

static int by_need(const void *left, const void *right)
{
	const struct wanted_page *a = left, *b = right;

	return COMPARE(!!a->start, !!b->start) ?: COMPARE(b->weight, a->weight) ?: COMPARE(b->newest, a->newest);
}

static size_t find_page(const struct wanted_page *pages, size_t count, u64 start)
{
	size_t nr = 0;

	while (nr < count && pages[nr].start != start)
		nr++;
	return nr;
}

/* All misses in the pages that walks have missed most. */
bool take_in_hand(struct backlog *backlog)
{
	struct wanted_page pages[MOST_MISSES_KEPT] = { 0 };
	bool has_runtime = false;
	size_t count = 0;

	for (size_t i = 0; i < backlog->count; i++) {
		const u64 start = page_of(&backlog->misses[i]);
		size_t nr;

		if (backlog->stages[i] != WAITING)
			continue;
		has_runtime |= backlog->misses[i].flags & STACKTRACE_MISS_RUNTIME;
		nr = find_page(pages, count, start);
		pages[nr] = (struct wanted_page){ start, (nr < count ? pages[nr].weight : 0) + backlog->repeats[i], i };
		count += nr == count;
	}
	qsort(pages, count, sizeof(*pages), by_need);
	count = MIN(count, MOST_PAGES_PER_JOB);
	for (size_t i = 0; i < backlog->count; i++)
		if (find_page(pages, count, page_of(&backlog->misses[i])) < count)
			backlog->stages[i] = IN_HAND;
	return has_runtime;
}

static void add_to_question(struct question *question, const struct backlog *backlog, bool of_pages)
{
	for (size_t i = 0; i < backlog->count; i++) {
		const struct stacktrace_miss *miss = &backlog->misses[i];

		if (backlog->stages[i] != IN_HAND || is_of_page(miss) != of_pages)
			continue;
		question->misses[question->count++] = *miss;
		if (miss->flags & STACKTRACE_MISS_RUNTIME)
			question->thread_pointer = miss->hint;
	}
}

struct question *make_question(const struct backlog *backlog)
{
	struct question *question = allocated(calloc(1, sizeof(*question) + sizeof(backlog->misses)));

	add_to_question(question, backlog, true);
	question->nr_of_pages = question->count;
	add_to_question(question, backlog, false);
	return question;
}

/* Only the misses of pages are of use to a later job. */
void put_down(struct backlog *backlog)
{
	size_t kept = 0;

	for (size_t i = 0; i < backlog->count; i++) {
		if (backlog->stages[i] == IN_HAND && !is_of_page(&backlog->misses[i]))
			continue;
		backlog->misses[kept] = backlog->misses[i];
		backlog->repeats[kept] = backlog->repeats[i];
		backlog->stages[kept++] = backlog->stages[i] == IN_HAND ? ANSWERED : backlog->stages[i];
	}
	backlog->count = kept;
}
