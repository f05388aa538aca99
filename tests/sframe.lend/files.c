// SPDX-License-Identifier: GPL-3.0-or-later
/* usage: files DIR...   What becomes of a loan when its file, in each DIR, changes or goes. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "loan.h"

static int lender;

static void write_byte(int file)
{
	require(pwrite(file, "x", 1, 0) == 1);
}

static void write_and_restore_times(int file)
{
	struct stat status;

	require(!fstat(file, &status));
	write_byte(file);
	require(!futimens(file, (struct timespec[]){ status.st_atim, status.st_mtim }));
}

static void truncate_and_write(int file)
{
	require(!ftruncate(file, 0));
	write_text(file);
}

static void punch_hole(int file)
{
	require(!fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, PAGE));
}

/* After a load, tmpfs takes no fault for the store. */
static void store_through_mapping(int file)
{
	volatile char *bytes = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	require(bytes != MAP_FAILED);
	bytes[0] = bytes[1] + 1;
	munmap((void *)bytes, PAGE);
}

static const struct {
	const char *name;
	void (*make)(int file);
} changes[] = {
	{ "a write", write_byte },
	{ "a truncation", truncate_and_write },
	{ "a hole", punch_hole },
	{ "a store through a mapping", store_through_mapping },
	{ "a write that keeps the times", write_and_restore_times },
};

static bool hears_of_loss(int milliseconds)
{
	uint64_t count;

	return poll(&(struct pollfd){ lender, POLLIN }, 1, milliseconds) && read(lender, &count, sizeof(count)) > 0;
}

/* As a lender does, look at the file's status before reading it. */
static long lend_after_stat(int file)
{
	struct stat status;

	require(!fstat(file, &status));
	return lend(lender, file);
}

static void test_changes(const char *where, int file, size_t count)
{
	struct generated code = map_text(write_text(file));
	struct stacktrace_loan loan = describe_loan(file, 0);

	require(!lend_after_stat(file));
	for (size_t i = 0; i < count; i++) {
		for (int warm = 0; warm < 5; warm++)
			require(walks_through(&code));
		changes[i].make(file);
		check(!walks_through(&code), "%s: %s ends the table's use", where, changes[i].name);
		check(hears_of_loss(5000), "%s: the lender hears of %s", where, changes[i].name);
		check_equal(lend_after_stat(file), 1, "%s: and can renew the loan after %s", where, changes[i].name);
	}

	write_byte(file);
	require(!fstat(file, &(struct stat){ 0 }) && begin_loan(lender, file, &loan.ticket) == 1);
	write_byte(file);
	check_equal(fill_loan(lender, &loan), -ESTALE, "%s: a change while the lender reads", where);
	munmap(code.text, TEXT_SIZE);
	close(file);
	hears_of_loss(0);
}

static int create(const char *name)
{
	int file = open(name, O_RDWR | O_CREAT | O_EXCL, 0755);

	require(file >= 0);
	return file;
}

static void test_names(const char *where)
{
	int file = write_text(create("first")), path = open("first", O_PATH);
	struct generated code = map_text(file), other;
	long nr_loans;

	require(!lend(lender, path) && !close(path) && !close(file));
	check(walks_through(&code), "%s: a file named by O_PATH, and closed", where);
	require(!chmod("first", 0700) && !rename("first", "second"));
	check(walks_through(&code), "%s: chmod and rename change nothing", where);

	file = write_text(create("first"));
	other = map_text(file);
	require(!rename("first", "second") && !close(file));
	check(walks_through(&code) && !walks_through(&other), "%s: the table stays with a file that is replaced", where);
	check(!hears_of_loss(0), "%s: and the lender is left in peace", where);

	nr_loans = lender_figure(lender, "loans");
	munmap(code.text, TEXT_SIZE);
	check_equal(lender_figure(lender, "loans"), nr_loans - 1, "%s: the loan ends with the file", where);
	munmap(other.text, TEXT_SIZE);
	require(!unlink("second"));
}

static void test_unmounting(void)
{
	long nr_loans = lender_figure(lender, "loans");
	int file;

	require(!mkdir("mounted", 0755) && !mount("none", "mounted", "tmpfs", 0, NULL));
	file = write_text(create("mounted/file"));
	require(!lend(lender, file) && !close(file));
	check(!umount("mounted") && lender_figure(lender, "loans") == nr_loans, "unmounting ends a loan");
	require(!rmdir("mounted"));
}

int main(int argc, char **argv)
{
	lender = open_lender();
	for (int i = 1; i < argc; i++) {
		require(!chdir(argv[i]));
		test_changes(argv[i], create("changing"), ARRAY_SIZE(changes));
		require(!unlink("changing"));
		test_names(argv[i]);
	}

	/* fsnotify does not report the writes to one. */
	test_changes("a memfd", memfd_create("text", 0), ARRAY_SIZE(changes) - 1);
	test_unmounting();
	return checks_done();
}
