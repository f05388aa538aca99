// SPDX-License-Identifier: GPL-3.0-or-later
/* Loans that begin from a mapping: the file behind it, archives, and tables that are replaced. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "loan.h"

#define OVERLAY "/dev/shm/mapped"

static struct generated code;
static int lender;

static struct generated map_new_text(void)
{
	int file = write_text(memfd_create("text", 0));
	struct generated mapped = map_text(file);

	close(file);
	return mapped;
}

static long begin_for(const struct generated *mapped, unsigned int flags)
{
	struct stacktrace_mapping mapping = describe_mapping(mapped);

	mapping.flags = flags;
	return begin_mapped_loan(lender, &mapping);
}

static bool nobody_is_refused(void)
{
	return !setuid(65534) && begin_for(&code, 0) == -EPERM;
}

static bool has_no_descriptor_left(void)
{
	return !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1, 1 }) && begin_for(&code, 0) == -EMFILE;
}

static void test_errors(void)
{
	struct generated anonymous = generate(), shifted;
	struct stacktrace_mapping mapping, *constant = map(NULL, PAGE, PROT_READ | PROT_WRITE);

	code = map_new_text();
	shifted = (struct generated){ code.text + PAGE };
	check(in_child(nobody_is_refused), "EPERM: no CAP_CHECKPOINT_RESTORE");
	check(in_child(has_no_descriptor_left), "EMFILE: no room for the descriptor");
	check_equal(begin_for(&anonymous, 0), -ENOENT, "ENOENT: no file is mapped");
	check_equal(begin_for(&shifted, 0), -ENOENT, "ENOENT: not the bounds of a mapping");
	check_equal(begin_for(&code, 2), -EINVAL, "EINVAL: an unknown flag");

	mapping = describe_mapping(&code);
	*constant = mapping;
	require(!mprotect(constant, PAGE, PROT_READ));
	check_equal(begin_mapped_loan(lender, constant), -EFAULT, "EFAULT: no room for the results");
	check_equal(setup(STACKTRACE_BEGIN_MAPPED_LOAN, (void *)(long)lender, (uintptr_t)&mapping, (void *)(sizeof(mapping) - 8), 0),
		    -EINVAL, "EINVAL: a short structure");
	mapping.pid = 0x3fffffff;
	check_equal(begin_mapped_loan(lender, &mapping), -ESRCH, "ESRCH: no such thread");

	check_equal(begin_for(&code, STACKTRACE_MAPPING_DRY_RUN), 0, "a dry run says that a loan is needed");
	check_equal(lender_figure(lender, "loans"), 0, "none of those has begun one");
	check(!lend_mapped(lender, &code) && walks_through(&code), "a table is lent through the new descriptor");
	check_equal(begin_for(&code, STACKTRACE_MAPPING_DRY_RUN), -EEXIST, "EEXIST: it has a loan");
}

static void test_replacing(void)
{
	struct generated mapped = map_new_text();
	struct stacktrace_mapping mapping = describe_mapping(&mapped);
	struct stacktrace_loan loan;
	long bytes;

	require(!begin_mapped_loan(lender, &mapping));
	loan = describe_loan(mapping.fd, mapping.ticket);
	((struct stacktrace_segment *)loan.segments)->table_offset += PAGE;
	require(!fill_loan(lender, &loan));
	bytes = lender_figure(lender, "bytes");
	for (int warm = 0; warm < 5; warm++)
		require(!walks_through(&mapped) && !usleep(1000));

	loan = describe_loan(mapping.fd, mapping.ticket);
	check(!replace_table(lender, &loan) && walks_through(&mapped), "a table takes the place of one that lacked a rule");
	check_equal(lender_figure(lender, "bytes"), bytes, "and its room");
}

/* Text as in write_text(), at the place of the Nth. */
static struct generated map_member(int archive, int number)
{
	off_t at = (off_t)number * TEXT_SIZE;
	void *text = mmap(NULL, TEXT_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, archive, at);

	require(text != MAP_FAILED && pwrite(archive, code.text, TEXT_SIZE, at) == (ssize_t)TEXT_SIZE);
	return (struct generated){ text };
}

static long fill_member(const struct stacktrace_mapping *mapping, int number)
{
	struct stacktrace_loan loan = describe_loan(mapping->fd, mapping->ticket);
	struct stacktrace_segment *segment = (void *)loan.segments;

	segment->offset += number * TEXT_SIZE;
	segment->table_offset += number * TEXT_SIZE;
	return fill_loan(lender, &loan);
}

static void test_archive(void)
{
	int archive = memfd_create("archive", 0), count = 1, nr_whole = 0;
	struct generated members[65];
	struct stacktrace_mapping mapping;
	long result;

	/* With gaps, or neighbours would become one mapping. */
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		members[i] = map_member(archive, 2 * i);
	mapping = describe_mapping(&members[0]);
	require(!begin_mapped_loan(lender, &mapping));
	check_equal(begin_for(&members[1], 0), -EBUSY, "EBUSY: another part of the file waits for its table");
	require(!fill_member(&mapping, 0));
	check(walks_through(&members[0]) && !walks_through(&members[1]), "a member's table is for that alone");

	do
		mapping = describe_mapping(&members[count]);
	while (!(result = begin_mapped_loan(lender, &mapping) ?: fill_member(&mapping, 2 * count)) && ++count < 65);
	check(count == 64 && result == -EMLINK, "EMLINK: a file's 65th loan");
	for (int i = 0; i < count; i++)
		nr_whole += walks_through(&members[i]);
	check_equal(nr_whole, 64, "each member has its table");

	require(pwrite(archive, "x", 1, 0) == 1 && !futimens(archive, (struct timespec[2]){ 0 }));
	check(!walks_through(&members[0]) && !walks_through(&members[63]), "a change to the file spoils all");
	check_equal(lend_mapped(lender, &members[0]), 1, "and they can be renewed");
}

static void test_overlay(void)
{
	struct generated before, after;
	int file;

	require(!mkdir(OVERLAY, 0755) && !mount("none", OVERLAY, "tmpfs", 0, NULL) && !chdir(OVERLAY));
	require(!mkdir("lower", 0755) && !mkdir("upper", 0755) && !mkdir("work", 0755) && !mkdir("both", 0755));
	require(!close(write_text(open("lower/file", O_RDWR | O_CREAT, 0755))));
	require(!mount("none", "both", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"));

	before = map_text(file = open("both/file", O_RDONLY));
	require(!close(file) && !link("both/file", "both/link"));
	after = map_text(file = open("both/file", O_RDONLY));
	check(!lend_mapped(lender, &before) && walks_through(&before), "a file that overlayfs has since copied up");
	check(!walks_through(&after) && !lend_mapped(lender, &after) && walks_through(&after), "the copy is another file");

	require(!close(file) && !munmap(before.text, TEXT_SIZE) && !munmap(after.text, TEXT_SIZE));
	check(!umount("both") && !chdir("/") && !umount(OVERLAY), "neither keeps a file system mounted");
	require(!rmdir(OVERLAY));
}

int main(void)
{
	lender = open_lender();
	test_errors();
	test_replacing();
	test_archive();
	test_overlay();
	return checks_done();
}
