// SPDX-License-Identifier: GPL-3.0-or-later
/* Each errno of the ops that lend, and the limits on a lender's memory. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "loan.h"
#include "table.h"

#define CAP "/proc/sys/kernel/stacktrace_setup_lent_kb"
#define GROUP "/sys/fs/cgroup/lender"
#define MEGABYTE (1 << 20)

static int lender;

static int new_file(void)
{
	return write_text(memfd_create("text", 0));
}

static bool nobody_is_refused(void)
{
	return !setuid(65534) && open_lender() == -EACCES;
}

static bool nobody_may_use_a_descriptor(void)
{
	return !setuid(65534) && !lend(lender, new_file());
}

static void test_opening(void)
{
	int others[16], count = 0;

	check(in_child(nobody_is_refused), "EACCES: no CAP_PERFMON");
	check(in_child(nobody_may_use_a_descriptor), "the descriptor is the right to lend");
	check_equal(fcntl(lender, F_GETFD), FD_CLOEXEC, "exec closes it");
	check_equal(setup(STACKTRACE_OPEN_LENDER, NULL, 1, NULL, 0), -EINVAL, "EINVAL: an argument");
	set_sysctl(0);
	check_equal(open_lender(), -EPERM, "EPERM: the sysctl");
	set_sysctl(1);

	while (count < 16 && (others[count] = open_lender()) >= 0)
		count++;
	check(count == 15 - BY_MODULE && others[count] == -EBUSY, "EBUSY: a seventeenth lender");
	while (count)
		close(others[--count]);
}

static void test_beginning(void)
{
	int file = new_file();
	uint64_t ticket;
	void *writable;

	check_equal(begin_loan(file, file, &ticket), -EBADF, "EBADF: not a lender");
	check_equal(begin_loan(lender, -1, &ticket), -EBADF, "EBADF: no file");
	check_equal(begin_loan(lender, open("/", O_PATH), &ticket), -EINVAL, "EINVAL: a directory");
	check_equal(begin_loan(lender, file, NULL), -EFAULT, "EFAULT: no room for the ticket");

	writable = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);
	check_equal(begin_loan(lender, file, &ticket), -ETXTBSY, "ETXTBSY: a shared mapping that may become writable");
	munmap(writable, PAGE);
	check_equal(begin_loan(lender, file, &ticket), 0, "none of those has begun a loan");
	check_equal(begin_loan(lender, file, &ticket), -EEXIST, "EEXIST: begun twice");
}

/* Make one CHANGE to a good LOAN, SEGMENT and TABLE. */
#define EXPECT(errnum, what, change) do {						\
	loan = describe_loan(file, ticket);						\
	segment = (void *)loan.segments;						\
	table = (void *)loan.table_start;						\
	change;										\
	check_equal(fill_loan(lender, &loan), -errnum, #errnum ": " what);		\
} while (0)

static void test_filling(void)
{
	struct longer_loan { struct stacktrace_loan loan; uint64_t more; } longer;
	struct stacktrace_segment *segment;
	struct stacktrace_loan loan;
	int file = new_file();
	uint64_t ticket;
	uint8_t *table;
	long bytes;

	require(!begin_loan(lender, file, &ticket));
	bytes = lender_figure(lender, "bytes");
	EXPECT(EBADF, "no file", loan.fd = -1);
	EXPECT(ESTALE, "another file", loan.fd = new_file());
	EXPECT(ESTALE, "another ticket", loan.ticket++);
	EXPECT(EINVAL, "no segment", loan.nr_segments = 0);
	EXPECT(EINVAL, "too many segments", loan.nr_segments = STACKTRACE_MAX_SEGMENTS + 1);
	EXPECT(EINVAL, "an empty segment", segment->length = 0);
	EXPECT(EINVAL, "a segment that wraps around", segment->offset = -PAGE);
	EXPECT(EINVAL, "an empty table", loan.table_length = 0);
	EXPECT(EINVAL, "a table cut short", loan.table_length--);
	EXPECT(EINVAL, "bad magic", table[0] ^= 1);
	EXPECT(EINVAL, "another architecture", table[AT_ABI] ^= NATIVE_ABI == ABI_S390X ? 5 : 1);
	EXPECT(EFAULT, "no segments there", loan.segments = 8);
	EXPECT(EFAULT, "no table there", loan.table_start = 8);
	EXPECT(EFBIG, "a table of over a gigabyte", loan.table_length = (1 << 30) + 1);

	longer = (struct longer_loan){ describe_loan(file, ticket), 1 };
	check_equal(setup(STACKTRACE_LEND_SFRAME, (void *)(long)lender, (uintptr_t)&longer, (void *)(sizeof(loan) - 8), 0), -EINVAL,
		    "EINVAL: a short structure");
	check_equal(setup(STACKTRACE_LEND_SFRAME, (void *)(long)lender, (uintptr_t)&longer, (void *)sizeof(longer), 0),
		    -E2BIG, "E2BIG: an unknown field");
	check_equal(lender_figure(lender, "bytes"), bytes, "none of those has taken memory");
	check_equal(fill_loan(lender, &longer.loan), 0, "or spoiled the loan");
	check_equal(fill_loan(lender, &longer.loan), -EEXIST, "EEXIST: filled twice");
}

static long lend_megabyte(int file)
{
	struct stacktrace_loan loan = describe_loan(file, 0);

	loan.table_length = MEGABYTE;
	return begin_loan(lender, file, &loan.ticket) ?: fill_loan(lender, &loan);
}

static void test_cap(void)
{
	int used = new_file(), idle = new_file(), third = new_file(), fourth = new_file();
	struct generated code = map_text(used);

	write_number(CAP, 2 * 1024 + 100 + atol(getenv("LENT_BYTES") ?: "0") / 1024);
	require(!lend_megabyte(used) && !lend_megabyte(idle));
	map_text(third);
	check_equal(lend_megabyte(third), 0, "at the cap, the table of a file that nobody maps gives way");
	check(walks_through(&code), "and not an older one that is in use");
	check_equal(lend_megabyte(fourth), -ENOSPC, "ENOSPC: all are in use");
	check(lender_figure(lender, "bytes") <= (2 * 1024 + 100) * 1024, "the cap holds");

	close(lender);
	lender = open_lender();
	check(!lend_megabyte(used) && !lend_megabyte(third), "closing gives the room back");
	write_number(CAP, 512 * 1024);
}

static long group_memory(void)
{
	FILE *file = fopen(GROUP "/memory.current", "r");
	long bytes;

	require(file && fscanf(file, "%ld", &bytes) == 1);
	fclose(file);
	return bytes;
}

static bool is_charged(void)
{
	long before;

	write_number(GROUP "/cgroup.procs", 0);
	before = group_memory();
	for (int i = 0; i < 64; i++)
		require(!lend_megabyte(memfd_create("empty", 0)));
	return group_memory() - before > 48 * MEGABYTE;
}

int main(void)
{
	FILE *controllers = fopen("/sys/fs/cgroup/cgroup.subtree_control", "w");

	lender = open_lender();
	require(lender >= 0);
	test_opening();
	test_beginning();
	test_filling();
	test_cap();

	require(controllers && fputs("+memory", controllers) >= 0 && !fclose(controllers) && !mkdir(GROUP, 0755));
	check(in_child(is_charged), "tables are charged to the lender's cgroup");
	rmdir(GROUP);
	return checks_done();
}
