// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: model SEED OPERATIONS.  Random changes to the registry and the mappings, against a list. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generated.h"
#include "random.h"
#include "registry.h"
#include "stored.h"

#define NR_PAGES 32
#define ROOM 512
#define UNMAPPED (-1)
#define ANONYMOUS (-1)

/* In bytes from the arena's start. */
struct span {
	size_t start, end;
};

static uint8_t *arena;
static int file, directory;
static bool is_child;

/* A FILE_PAGE is one of the file, or ANONYMOUS.  A range's is where its text began. */
static struct page { int protection, file_page; bool dont_fork; } pages[NR_PAGES];
static struct range { struct span text, table; int file_page; bool stored, suspended, resumed; } ranges[ROOM];
static size_t nr_ranges, nr_granted, nr_overlapping, nr_ended, nr_resumed, nr_covering;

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

static bool same_text(const struct range *a, const struct range *b)
{
	return a->text.start == b->text.start && a->text.end == b->text.end;
}

static bool has_other_code(const struct range *range)
{
	int expected = range->file_page;

	for (size_t page = range->text.start / PAGE; page * PAGE < range->text.end; page++, expected++)
		if (pages[page].protection != UNMAPPED && pages[page].file_page != ANONYMOUS &&
		    pages[page].file_page != expected)
			return true;
	return false;
}

/* CHANGED has lost its contents: that ends a table, and text only if it leaves a hole. */
static bool survives(struct range *range, struct span changed)
{
	if (overlap(range->table, changed))
		return false;
	if (!overlap(range->text, changed))
		return true;
	if (!all_pages_have(changed, 0)) {
		range->suspended = true;
		return range->file_page != ANONYMOUS && !is_child;
	}
	if (range->suspended && has_other_code(range))
		return false;
	if (range->suspended && all_pages_have(range->text, 0)) {
		range->suspended = false;
		range->resumed = true;
		nr_resumed++;
	}
	return true;
}

static void end_ranges(struct span changed)
{
	for (size_t i = nr_ranges; i--;) {
		if (!survives(&ranges[i], changed)) {
			ranges[i] = ranges[--nr_ranges];
			nr_ended++;
		}
	}
}

static void set_pages(struct span span, int protection, bool from_file)
{
	for (size_t page = span.start / PAGE; page * PAGE < span.end; page++)
		pages[page] = (struct page){ protection, from_file ? (int)page : ANONYMOUS, false };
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

static bool yields(const struct range *range)
{
	return range->suspended || range->resumed;
}

static long expected_result(const struct range *new)
{
	if ((!new->stored && !all_pages_have(new->table, PROT_READ)) || !all_pages_have(new->text, 0))
		return -EFAULT;
	if (!all_pages_have(new->text, PROT_EXEC))
		return -EINVAL;
	for (const struct range *old = ranges; old < ranges + nr_ranges; old++)
		if (overlap(old->text, new->text) && !yields(old) &&
		    !(new->stored && !old->stored && same_text(old, new)))
			return -EEXIST;
	return 0;
}

static long model_register(const struct range *new)
{
	long want = expected_result(new);

	nr_granted += !want;
	nr_overlapping += want == -EEXIST;
	if (want)
		return want;
	for (size_t i = nr_ranges; i--;) {
		if (overlap(ranges[i].text, new->text) && yields(&ranges[i]))
			ranges[i] = ranges[--nr_ranges];
		else
			nr_covering += overlap(ranges[i].text, new->text);
	}
	ranges[nr_ranges++] = *new;
	return 0;
}

/*
 * The model leaves out text from a file whose table is stored or lies within it, since that needs
 * the rest of an object around it.  The suite "lifetime" has real ones.
 */
static bool try_register(void)
{
	struct range new = { random_bytes(1), random_bytes(28) };
	const struct range *old = nr_ranges && !below(4) ? &ranges[below(nr_ranges)] : NULL;

	if (old && !old->stored)
		new.table = old->table;
	new.file_page = pages[new.text.start / PAGE].file_page;
	if (new.file_page != ANONYMOUS && new.table.start >= new.text.start && new.table.end <= new.text.end)
		return true;
	return model_register(&new) == register_unread(arena + new.table.start, new.table.end - new.table.start,
							arena + new.text.start, new.text.end - new.text.start);
}

static bool try_register_stored(void)
{
	struct range new = { nr_ranges && below(2) ? ranges[below(nr_ranges)].text : random_bytes(1),
			     .file_page = ANONYMOUS, .stored = true };

	if (pages[new.text.start / PAGE].file_page != ANONYMOUS)
		return true;
	new.table.start = STACKTRACE_HELD_TABLE - (uintptr_t)arena;
	new.table.end = new.table.start + PAGE;
	return model_register(&new) == register_stored(&(struct generated){ arena }, directory, "model-table",
						       new.text.start, new.text.end - new.text.start);
}

static bool try_unregister(void)
{
	size_t start = nr_ranges && below(2) ? ranges[below(nr_ranges)].table.start : random_bytes(1).start;
	long want = -ENOENT;

	if ((uintptr_t)arena + start == STACKTRACE_HELD_TABLE)
		return unregister(arena + start) == -ENOENT;
	for (size_t i = nr_ranges; i--;) {
		if (ranges[i].table.start != start)
			continue;
		if (!ranges[i].suspended)
			want = 0;
		ranges[i] = ranges[--nr_ranges];
	}
	return unregister(arena + start) == want;
}

static bool try_unregister_stored(void)
{
	size_t start = nr_ranges ? ranges[below(nr_ranges)].text.start : 0, before = nr_ranges;

	for (size_t i = nr_ranges; i--;)
		if (ranges[i].stored && ranges[i].text.start == start)
			ranges[i] = ranges[--nr_ranges];
	return unregister_stored(arena + start) == (nr_ranges < before ? 0 : -ENOENT);
}

static bool try_mmap(void)
{
	struct span span = random_pages();
	int protection = random_protection();
	bool from_file = below(2);

	set_pages(span, protection, from_file);
	return mmap(arena + span.start, span.end - span.start, protection,
		    MAP_PRIVATE | MAP_FIXED | (from_file ? 0 : MAP_ANONYMOUS), file, span.start) != MAP_FAILED;
}

static bool try_munmap(void)
{
	struct span span = random_pages();

	set_pages(span, UNMAPPED, false);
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
		set_pages((struct span){ from * PAGE, (from + 1) * PAGE }, UNMAPPED, false);
		end_ranges((struct span){ to * PAGE, (to + 1) * PAGE });
	}
	return is_valid == (mremap(arena + from * PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
				   arena + to * PAGE) != MAP_FAILED);
}

static bool is_listed(const struct range *range)
{
	for (const struct range *other = ranges; other < ranges + nr_ranges; other++)
		if (other != range && other->stored && same_text(other, range))
			return false;
	return !range->suspended;
}

static bool agrees(void)
{
	static struct registration listed[ROOM];
	size_t count = read_registry(listed, ROOM), in_arena = 0, expected = 0, found = 0;
	uintptr_t base = (uintptr_t)arena;

	for (size_t i = 0; i < count; i++)
		in_arena += listed[i].text_start - base < NR_PAGES * PAGE;
	for (const struct range *range = ranges; range < ranges + nr_ranges; range++) {
		if (!is_listed(range))
			continue;
		expected++;
		for (const struct registration *r = listed; r < listed + count; r++)
			found += r->text_start - base == range->text.start && r->text_end - base == range->text.end &&
				 r->table_start - base == range->table.start && r->table_end - base == range->table.end;
	}
	return in_arena == expected && found == expected;
}

static bool child_agrees(void)
{
	is_child = true;
	for (size_t page = 0; page < NR_PAGES; page++)
		if (pages[page].dont_fork)
			set_pages((struct span){ page * PAGE, (page + 1) * PAGE }, UNMAPPED, false);
	return agrees();
}

static pid_t sharer;

/* The signal at our death is not enough: a child that has not run yet has not asked for it. */
static void end_sharer(void)
{
	if (sharer > 0)
		require(!kill(sharer, SIGKILL) && waitpid(sharer, NULL, 0) == sharer);
}

/* Keep a child, so that the next changes are to a registry that is shared. */
static bool share(void)
{
	end_sharer();
	sharer = fork();
	if (!sharer) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(pause());
	}
	return sharer > 0;
}

/* Enough to make the registry one that is not copied for each addition. */
static void add_other_ranges(void)
{
	struct generated code = generate();

	for (int i = 0; i < 32; i++)
		require(!register_text(&code, i, 1));
}

static bool (*const operations[])(void) = {
	try_register, try_register, try_register, try_register, try_register, try_register, try_register,
	try_register, try_unregister, try_mmap, try_mmap, try_mmap, try_munmap, try_mprotect, try_mremap,
	try_register_stored, try_unregister_stored,
};

int main(int argc, char **argv)
{
	long done = 0, count;

	require(argc == 3);
	random_state = atol(argv[1]);
	count = atol(argv[2]);

	/* Far from where the kernel puts other mappings, which would fill the holes. */
	arena = (uint8_t *)0x200000000000;
	set_pages((struct span){ 0, NR_PAGES * PAGE }, UNMAPPED, false);
	file = memfd_create("model", 0);
	directory = open("/dev/shm", O_PATH);
	write_stored_table(&(struct generated){ .table = map(NULL, PAGE, PROT_READ), .table_size = PAGE }, directory,
			 "model-table");
	add_other_ranges();

	while (done < count && PICK(operations)() && (done % 64 || agrees()) &&
	       (done % 128 || share()) && (done % 2048 || in_child(child_agrees)))
		done++;
	end_sharer();
	printf("%zu ranges granted, %zu overlapping, %zu ended by their mappings, %zu resumed, %zu covering\n",
	       nr_granted, nr_overlapping, nr_ended, nr_resumed, nr_covering);
	check_equal(done, count, "the kernel and the model agree");
	check(agrees() && MIN(MIN(nr_granted, nr_overlapping), nr_ended) > (size_t)count / 100 &&
	      MIN(nr_resumed, nr_covering) > (size_t)count / 1000, "to the end, and on every kind of outcome");
	return checks_done();
}
