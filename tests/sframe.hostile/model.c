// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: model SEED OPERATIONS.  Random changes to the registry and the mappings, against a list. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stacktrace.h>

#include "generated.h"
#include "random.h"
#include "registry.h"

#define NR_PAGES 32
#define ROOM 512
#define UNMAPPED (-1)

/* In bytes from the arena's start. */
struct span {
	size_t start, end;
};

static uint8_t *arena;
static struct page { int protection; bool dont_fork; } pages[NR_PAGES];
static struct range { struct span text, table; } ranges[ROOM];
static size_t nr_ranges, nr_granted, nr_overlapping, nr_ended;

static bool overlap(struct span a, struct span b)
{
	return a.start < b.end && b.start < a.end;
}

static bool all_pages_have(struct span span, int protection)
{
	for (size_t page = span.start / PAGE; page * PAGE < span.end; page++)
		if (pages[page].protection == UNMAPPED || (pages[page].protection & protection) != protection)
			return false;
	return true;
}

/* What CHANGED has lost its contents: that ends a table, and text only if it leaves a hole. */
static void end_ranges(struct span changed)
{
	for (size_t i = nr_ranges; i--;) {
		if (overlap(ranges[i].table, changed) || !all_pages_have(ranges[i].text, 0)) {
			ranges[i] = ranges[--nr_ranges];
			nr_ended++;
		}
	}
}

static void set_pages(struct span span, int protection)
{
	for (size_t page = span.start / PAGE; page * PAGE < span.end; page++)
		pages[page] = (struct page){ protection, false };
	end_ranges(span);
}

static struct span random_pages(void)
{
	size_t first = below(NR_PAGES), count = 1 + below(3);

	return (struct span){ first * PAGE, MIN(first + count, NR_PAGES) * PAGE };
}

/* On a coarse grid, give or take a byte, so that ends often meet. */
static struct span random_bytes(size_t least)
{
	size_t start = below(NR_PAGES * 8 - 1) * (PAGE / 8) + below(2);
	size_t size = (1 + below(below(8) ? 2 : 24)) * (PAGE / 8) - below(2);

	return (struct span){ start, MIN(start + MAX(size, least), NR_PAGES * PAGE) };
}

static int random_protection(void)
{
	return below(8) ? PROT_READ | PROT_EXEC : below(2) ? PROT_READ : PROT_NONE;
}

static long expected_result(struct range new)
{
	if (!all_pages_have(new.table, PROT_READ) || !all_pages_have(new.text, 0))
		return -EFAULT;
	if (!all_pages_have(new.text, PROT_EXEC))
		return -EINVAL;
	for (size_t i = 0; i < nr_ranges; i++)
		if (overlap(ranges[i].text, new.text))
			return -EEXIST;
	return 0;
}

static bool try_register(void)
{
	struct range new = { random_bytes(1), random_bytes(28) };
	long want;

	if (nr_ranges && !below(4))
		new.table = ranges[below(nr_ranges)].table;
	want = expected_result(new);
	if (!want)
		ranges[nr_ranges++] = new;
	nr_granted += !want;
	nr_overlapping += want == -EEXIST;
	return want == register_unread(arena + new.table.start, new.table.end - new.table.start,
				       arena + new.text.start, new.text.end - new.text.start);
}

static bool try_unregister(void)
{
	size_t start = nr_ranges && below(2) ? ranges[below(nr_ranges)].table.start : random_bytes(1).start;
	size_t before = nr_ranges;

	for (size_t i = nr_ranges; i--;)
		if (ranges[i].table.start == start)
			ranges[i] = ranges[--nr_ranges];
	return unregister(arena + start) == (nr_ranges < before ? 0 : -ENOENT);
}

static bool try_mmap(void)
{
	struct span span = random_pages();
	int protection = random_protection();

	set_pages(span, protection);
	return map(arena + span.start, span.end - span.start, protection);
}

static bool try_munmap(void)
{
	struct span span = random_pages();

	set_pages(span, UNMAPPED);
	return !munmap(arena + span.start, span.end - span.start);
}

static bool try_mprotect(void)
{
	size_t page = below(NR_PAGES);

	if (pages[page].protection == UNMAPPED)
		return true;
	pages[page].protection = random_protection();
	pages[page].dont_fork = !below(4);
	return !mprotect(arena + page * PAGE, PAGE, pages[page].protection) &&
	       !madvise(arena + page * PAGE, PAGE, pages[page].dont_fork ? MADV_DONTFORK : MADV_DOFORK);
}

static bool try_mremap(void)
{
	size_t from = below(NR_PAGES), to = below(NR_PAGES);
	bool is_valid = from != to && pages[from].protection != UNMAPPED;

	if (is_valid) {
		pages[to] = pages[from];
		end_ranges((struct span){ to * PAGE, (to + 1) * PAGE });
		set_pages((struct span){ from * PAGE, (from + 1) * PAGE }, UNMAPPED);
	}
	return is_valid == (mremap(arena + from * PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
				   arena + to * PAGE) != MAP_FAILED);
}

static bool agrees(void)
{
	static struct registration listed[ROOM];
	size_t count = read_registry(listed, ROOM), in_arena = 0, found = 0;
	uintptr_t base = (uintptr_t)arena;

	for (const struct registration *r = listed; r < listed + count; r++) {
		const struct range range = {
			{ r->text_start - base, r->text_end - base }, { r->table_start - base, r->table_end - base }
		};

		in_arena += range.text.start < NR_PAGES * PAGE;
		for (size_t i = 0; i < nr_ranges; i++)
			found += !memcmp(&ranges[i], &range, sizeof(range));
	}
	return in_arena == nr_ranges && found == nr_ranges;
}

static bool child_agrees(void)
{
	for (size_t page = 0; page < NR_PAGES; page++)
		if (pages[page].dont_fork)
			set_pages((struct span){ page * PAGE, (page + 1) * PAGE }, UNMAPPED);
	return agrees();
}

static bool (*const operations[])(void) = {
	try_register, try_register, try_register, try_register, try_register, try_register, try_register,
	try_register, try_unregister, try_mmap, try_mmap, try_mmap, try_munmap, try_mprotect, try_mremap,
};

int main(int argc, char **argv)
{
	long done = 0, count;

	require(argc == 3);
	random_state = atol(argv[1]);
	count = atol(argv[2]);

	/* Far from where the kernel puts other mappings, which would fill the holes. */
	arena = (uint8_t *)0x200000000000;
	set_pages((struct span){ 0, NR_PAGES * PAGE }, UNMAPPED);

	while (done < count && PICK(operations)() && (done % 64 || agrees()) &&
	       (done % 2048 || in_child(child_agrees)))
		done++;
	printf("%zu ranges granted, %zu overlapping, %zu ended by their mappings\n",
	       nr_granted, nr_overlapping, nr_ended);
	check_equal(done, count, "the kernel and the model agree");
	check(agrees() && MIN(MIN(nr_granted, nr_overlapping), nr_ended) > (size_t)count / 100,
	      "to the end, and on every kind of outcome");
	return checks_done();
}
