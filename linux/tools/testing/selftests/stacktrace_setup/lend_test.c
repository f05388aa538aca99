// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The program takes its table away from exec's registration, and lends it for
 * its own file instead.  Walks then find callers that keep no frame pointer.
 */
#include <fcntl.h>
#include <link.h>
#include <linux/stacktrace.h>
#include <sys/auxv.h>

#include "../kselftest_harness.h"
#include "../unwind_user/sampler.h"

static struct stacktrace_segment segment;
static struct stacktrace_loan loan;
static char *fresh_page;

/* The first object is the program. */
static int describe_program(struct dl_phdr_info *info, size_t size, void *unused)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *phdr = &info->dlpi_phdr[i];

		if (phdr->p_type == PT_GNU_SFRAME) {
			loan.table_start = info->dlpi_addr + phdr->p_vaddr;
			loan.table_length = phdr->p_memsz;
			segment.table_offset += phdr->p_vaddr;
		} else if (phdr->p_type == PT_LOAD && (phdr->p_flags & PF_X)) {
			segment.offset = phdr->p_offset;
			segment.length = phdr->p_filesz;
			segment.table_offset += phdr->p_offset - phdr->p_vaddr;
		}
	}
	loan.segments = (unsigned long)&segment;
	loan.nr_segments = 1;
	return 1;
}

static long setup(int op, unsigned long first, unsigned long second, unsigned long third)
{
	return syscall(getauxval(AT_STACKTRACE_SETUP), op, first, second, third, 0UL);
}

static void take_fault(void)
{
	*fresh_page = 1;
}

TEST(lent_table)
{
	struct perf_event_mmap_page *ring;
	long lender;

	if (access("/proc/sys/kernel/stacktrace_setup_lent_kb", F_OK) || geteuid())
		SKIP(return, "cannot lend tables");
	dl_iterate_phdr(describe_program, NULL);
	ASSERT_EQ(setup(STACKTRACE_UNREGISTER_SFRAME, loan.table_start, 0, 0), 0);

	lender = setup(STACKTRACE_OPEN_LENDER, 0, 0, 0);
	ASSERT_GE(lender, 0);
	loan.fd = open("/proc/self/exe", O_PATH);
	ASSERT_EQ(setup(STACKTRACE_BEGIN_LOAN, lender, loan.fd, (unsigned long)&loan.ticket), 0);
	ASSERT_EQ(setup(STACKTRACE_LEND_SFRAME, lender, (unsigned long)&loan, sizeof(loan)), 0);

	fresh_page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(fresh_page, MAP_FAILED);
	ring = sample(0, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, false);
	ASSERT_NE(ring, MAP_FAILED);
	call_through(take_fault);
	EXPECT_TRUE(has_callers(ring));
}

TEST_HARNESS_MAIN
