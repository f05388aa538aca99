// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Walks find callers that keep no frame pointer, by the table that exec has
 * registered.  The event is a page fault, so no library is on the stack.
 */
#include <link.h>
#include <sys/ioctl.h>

#include "../kselftest_harness.h"
#include "../unwind_user/sampler.h"

static char *table, *fresh_page;
static size_t table_size;

/* The first object is the program. */
static int find_table(struct dl_phdr_info *info, size_t size, void *unused)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *phdr = &info->dlpi_phdr[i];
		unsigned long start = info->dlpi_addr + phdr->p_vaddr;

		if (phdr->p_type == PT_GNU_SFRAME) {
			table = (char *)(start & -getpagesize());
			table_size = (char *)start + phdr->p_memsz - table;
		}
	}
	return 1;
}

static void take_fault(void)
{
	*fresh_page = 1;
}

static struct perf_event_mmap_page *sample_faults(bool defer)
{
	return sample(0, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, defer);
}

FIXTURE(walk) {
};

FIXTURE_SETUP(walk)
{
	if (access("/proc/self/sframe", F_OK))
		SKIP(return, "stacktrace_setup() is not offered");

	dl_iterate_phdr(find_table, NULL);
	ASSERT_NE(table, NULL);
	fresh_page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(fresh_page, MAP_FAILED);
}

FIXTURE_TEARDOWN(walk)
{
}

TEST_F(walk, deferred)
{
	struct perf_event_mmap_page *ring = sample_faults(true);

	ASSERT_NE(ring, MAP_FAILED);
	call_through(take_fault);
	EXPECT_TRUE(has_callers(ring));
}

TEST_F(walk, at_once)
{
	struct perf_event_mmap_page *ring = sample_faults(false);

	ASSERT_NE(ring, MAP_FAILED);
	ASSERT_EQ(madvise(table, table_size, MADV_POPULATE_READ), 0);
	call_through(take_fault);
	EXPECT_TRUE(has_callers(ring));
}

/* A CPU gets its cache some time after its first walk. */
TEST_F(walk, cached)
{
	int id = tracepoint_id("sframe/sframe_walk"), hits;
	__u64 count = 0;

	if (id < 0)
		SKIP(return, "cannot find the tracepoint");
	hits = open_event((struct perf_event_attr){ PERF_TYPE_TRACEPOINT, .config = id }, 0);
	ASSERT_EQ(ioctl(hits, PERF_EVENT_IOC_SET_FILTER, "cached >= 3"), 0);
	ASSERT_NE(sample_faults(true), MAP_FAILED);

	for (int tries = 0; tries < 500 && !count; tries++) {
		ASSERT_EQ(madvise(fresh_page, 1, MADV_DONTNEED), 0);
		call_through(take_fault);
		ASSERT_EQ(read(hits, &count, sizeof(count)), sizeof(count));
		usleep(10000);
	}
	EXPECT_NE(count, 0);
}

/* No other test faults here, so the rule has to come from the table. */
static void take_fault_unmapped(void)
{
	madvise(table, table_size, MADV_DONTNEED);
	*fresh_page = 1;
}

TEST_F(walk, unmapped)
{
	struct perf_event_mmap_page *ring = sample_faults(false);

	ASSERT_NE(ring, MAP_FAILED);
	ASSERT_EQ(madvise(table, table_size, MADV_DONTNEED), 0);
	call_through(take_fault_unmapped);
	EXPECT_TRUE(has_callers(ring));
}

TEST_HARNESS_MAIN
