// SPDX-License-Identifier: GPL-3.0-or-later
/* What a walk at the time of an event does about pages that are not mapped. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "stack.h"

#define TABLE_SIZE (256 * PAGE)

static struct generated code;
static int file;

static bool is_cached(void *addr)
{
	unsigned char resident;

	require(!mincore(addr, PAGE, &resident));
	return resident & 1;
}

static bool can_evict(void *addr)
{
	require(!posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED));
	return !is_cached(addr);
}

static void *map_file(void *addr, size_t size, int protection)
{
	addr = mmap(addr, size, protection, MAP_PRIVATE | (addr ? MAP_FIXED : 0), file, 0);
	require(addr != MAP_FAILED);
	return addr;
}

static void fill_page_cache(size_t size)
{
	void *mapping = map_file(NULL, size, PROT_READ);

	require(!madvise(mapping, size, MADV_POPULATE_READ) && !munmap(mapping, size));
}

/* Put the table in the file, with its header across two pages. */
static void move_table_to_file(void)
{
	const size_t offset = PAGE - 12;
	uint8_t *mapping = map(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE);
	int64_t start;

	memcpy(&start, code.table + 28, sizeof(start));
	start += code.table - (mapping + offset);
	memcpy(code.table + 28, &start, sizeof(start));
	memcpy(mapping + offset, code.table, code.table_size);
	require(write(file, mapping, TABLE_SIZE) == TABLE_SIZE && !fsync(file));
	fill_page_cache(TABLE_SIZE);

	map_file(mapping, TABLE_SIZE, PROT_READ);
	code.table = mapping + offset;
	require(!register_unread(code.table, TABLE_SIZE - offset, code.text, TEXT_SIZE));
}

static void register_anew(void)
{
	require(!unregister(code.table));
	require(!register_unread(code.table, TABLE_SIZE - (uintptr_t)code.table % PAGE, code.text, TEXT_SIZE));
}

/* So that the walk needs the table, and not a copy of it. */
static void drop_cached_rules(void)
{
	require(!futimens(file, NULL));
	register_anew();
}

static bool first_walk_of_child(void)
{
	drop_cached_rules();
	return !is_present(code.table) && walks_through(&code);
}

static void unmap_pages(void)
{
	require(!madvise(code.table - (uintptr_t)code.table % PAGE, TABLE_SIZE, MADV_DONTNEED));
}

static void unmap_table(void)
{
	drop_cached_rules();
	unmap_pages();
}

static void ask(void)
{
	raw_syscall(SYS_getppid, 0, 0, 0);
}

/* The search for room is made while the mappings are locked for writing. */
static void ask_while_mapping(void)
{
	require(!munmap(map(NULL, PAGE, PROT_NONE), PAGE));
}

/* With no deferred walk beside it, which would bring in the pages. */
static __attribute__((noipa)) size_t depth_of_walk(const struct walk_source *source, void (*event)(void))
{
	call_generated(&code, event);
	require(take_walk(source, &kernel_walk));
	return kernel_walk.depth;
}

static long times_asleep(void)
{
	struct rusage usage;

	require(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw + usage.ru_majflt;
}

static void test_tables(void)
{
	struct walk_source source = open_bare_walks(0, GETPPID, false);
	uint8_t *first, *last;
	size_t whole, depth;
	long asleep;

	move_table_to_file();
	first = code.table - (uintptr_t)code.table % PAGE;
	last = first + TABLE_SIZE - PAGE;

	check(!is_present(first) && walks_through(&code), "a table that is not mapped is read from the page cache");
	check(in_child(first_walk_of_child), "the same in a child of fork");

	whole = depth_of_walk(&source, ask);
	/* A file is not copied in the tick in which it has changed, and that of 9p is a second. */
	for (int tries = 0; tries < 20; tries++) {
		usleep(100000);
		register_anew();
		depth_of_walk(&source, ask);
	}
	unmap_pages();
	check(can_evict(first) && can_evict(last), "the kernel keeps none of its pages");
	register_anew();
	check(whole > 2 && depth_of_walk(&source, ask) == whole && !is_cached(first), "but has a copy by then");

	/* It goes within two periods of five seconds. */
	sleep(12);
	asleep = times_asleep();
	depth = depth_of_walk(&source, ask);
	asleep = times_asleep() - asleep;
	check(depth == 2, "once that has been idle for a while, a table that is only on disk cuts the stack");
	check_equal(asleep, 0, "the task does not wait for it");

	for (int ms = 0; ms < 30000 && !is_cached(last); ms++)
		usleep(1000);
	check(is_cached(last) && depth_of_walk(&source, ask) == whole, "but it is read, for the next walk");
	close_walks(&source);
}

static void test_changing_mappings(void)
{
	struct walk_source source = open_bare_walks(0, "mmap/vm_unmapped_area", false);
	size_t whole;

	require(!madvise(code.table - (uintptr_t)code.table % PAGE, TABLE_SIZE, MADV_POPULATE_READ));
	whole = depth_of_walk(&source, ask_while_mapping);
	unmap_table();
	check(whole > 5 && depth_of_walk(&source, ask_while_mapping) == whole,
	      "the page cache is read while the mappings are being changed, too");
	close_walks(&source);
}

static __attribute__((noipa)) void *a_return_address(void)
{
	return __builtin_return_address(0);
}

static bool gives_away(void *const *record)
{
	require(!is_present(record));
	capture_from(record, record);
	return kernel_walk.depth > 1;
}

/* Each mapping is new, so that only the page cache could give the word. */
static void test_secrets(void)
{
	void *words[] = { NULL, a_return_address() }, **record;
	int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

	require(pwrite(file, words, sizeof(words), 0) == sizeof(words));
	fill_page_cache(PAGE);
	check(gives_away(map_file(NULL, PAGE, PROT_READ)), "a word of a readable file is recorded");
	check(!gives_away(map_file(NULL, PAGE, PROT_NONE)), "not under PROT_NONE");
	check(!gives_away(map_file(NULL, PAGE, PROT_EXEC)), "not in execute-only memory");

	record = map_file(NULL, PAGE, PROT_READ);
	require(key >= 0 && !pkey_mprotect(record, PAGE, PROT_READ, key));
	check(!gives_away(record), "not under a protection key");

	record = map_file(NULL, PAGE, PROT_READ);
	require(!madvise(record, PAGE, MADV_GUARD_INSTALL));
	check(!gives_away(record), "not under a guard");

	record = map_file(NULL, PAGE, PROT_READ);
	require(!ftruncate(file, 0));
	check(!gives_away(record), "not once the file is truncated");
}

int main(void)
{
	char name[] = "pages-XXXXXX";

	/* The current directory is the only one with a disk behind it. */
	walks_at_once = true;
	file = mkstemp(name);
	require(file >= 0);
	code = generate();
	capture_stacks();
	test_tables();
	test_changing_mappings();
	test_secrets();
	unlink(name);
	return checks_done();
}
