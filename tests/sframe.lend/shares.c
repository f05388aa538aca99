// SPDX-License-Identifier: GPL-3.0-or-later
/* One user's processes cannot take all of a lender's loans, or all the room for tables. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "loan.h"

#define CAP "/proc/sys/kernel/stacktrace_setup_lent_kb"
#define MEGABYTE (1 << 20)
#define MAX_LOANS 65536

static int lender;

/* The real user is the one that counts, and the effective one keeps the capabilities. */
static void become(uid_t user)
{
	require(!setresuid(user, 0, 0));
}

static struct generated map_empty_file(void)
{
	int file = memfd_create("empty", 0);
	struct generated mapped = map_text(file);

	close(file);
	return mapped;
}

static long lend_bytes(const struct generated *mapped, size_t size)
{
	struct stacktrace_mapping mapping = describe_mapping(mapped);
	long result = begin_mapped_loan(lender, &mapping);

	if (!result && size) {
		struct stacktrace_loan loan = describe_loan(mapping.fd, mapping.ticket);

		loan.table_length = size;
		result = fill_loan(lender, &loan);
	}
	if (mapping.fd >= 0)
		close(mapping.fd);
	return result;
}

static void test_number(void)
{
	struct generated mapped, code = map_text(write_text(memfd_create("text", 0)));
	long result, count = -1;

	become(1000);
	do {
		mapped = map_empty_file();
		count++;
	} while (!(result = lend_bytes(&mapped, 0)));
	check(result == -EDQUOT && count == MAX_LOANS / 2, "EDQUOT: a user has half of the loans");

	become(1001);
	check(!lend_mapped(lender, &code) && walks_through(&code), "another user gets a loan");
}

static void test_room(void)
{
	int idle_file = memfd_create("idle", 0), others_file = memfd_create("idle", 0);
	struct generated idle = map_text(idle_file), others = map_text(others_file);
	struct generated first = map_empty_file(), second = map_empty_file(), third = map_empty_file();

	write_number(CAP, 2 * (2 * 1024 + 100));
	become(1001);
	require(!lend_bytes(&others, MEGABYTE) && !munmap(others.text, TEXT_SIZE));
	become(1000);
	require(!lend_bytes(&idle, MEGABYTE) && !lend_bytes(&first, MEGABYTE) && !munmap(idle.text, TEXT_SIZE));
	check_equal(lend_bytes(&second, MEGABYTE), 0, "at half of the room, a user's idle table gives way");
	check_equal(lend_bytes(&third, MEGABYTE), -EDQUOT, "EDQUOT: all of that user's are in use");
	check_equal(lender_figure(lender, "tables"), 3, "another user's idle table has stayed");

	become(1001);
	check_equal(lend_bytes(&third, MEGABYTE), 0, "and that user can have the file that was refused");
	become(0);
	write_number(CAP, 512 * 1024);
}

static void test_namespace(void)
{
	struct generated mapped = map_empty_file();
	struct stacktrace_mapping mapping = describe_mapping(&mapped);
	int status;

	/* The namespace is made by user 1002, for a process whose real user is another. */
	mapping.pid = fork();
	if (!mapping.pid)
		_exit(setresuid(1003, 1002, 1002) || unshare(CLONE_NEWUSER) || raise(SIGSTOP));
	require(waitpid(mapping.pid, &status, WUNTRACED) > 0 && WIFSTOPPED(status));
	check(!begin_mapped_loan(lender, &mapping) && mapping.user == 1002, "a user namespace counts for its owner");
	require(!kill(mapping.pid, SIGKILL) && waitpid(mapping.pid, NULL, 0) > 0);
}

int main(void)
{
	lender = open_lender();
	test_room();
	test_namespace();
	close(lender);
	lender = open_lender();
	test_number();
	return checks_done();
}
