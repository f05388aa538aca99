// SPDX-License-Identifier: GPL-3.0-or-later
/* Who waits for a page that a userfaultfd never fills: a deferred walk that follows a rule, and nobody else. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "stack.h"

static struct generated code;
static uint8_t *withheld;

static int withhold(void *page)
{
	struct uffdio_register range = { { (uintptr_t)page, PAGE }, UFFDIO_REGISTER_MODE_MISSING };
	int faults = syscall(SYS_userfaultfd, O_NONBLOCK);

	require(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	require(!madvise(page, PAGE, MADV_DONTNEED) && !ioctl(faults, UFFDIO_REGISTER, &range));
	return faults;
}

static void *exit_at_fault(void *faults)
{
	struct pollfd wanted = { (long)faults, POLLIN, 0 };

	require(poll(&wanted, 1, -1) == 1);
	_exit(1);
}

static bool waits(void *page, bool deferred, void (*event)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		struct walk_source source = open_bare_walks(0, GETPPID, deferred);
		pthread_t thread;

		require(!pthread_create(&thread, NULL, exit_at_fault, (void *)(long)withhold(page)));
		event();
		require(take_walk(&source, &kernel_walk));
		/* Whatever the walk has left to be done is done by now. */
		usleep(50000);
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) != 2);
	return WEXITSTATUS(status);
}

static void ask(void)
{
	raw_syscall(SYS_getppid, 0, 0, 0);
}

static void through_table(void)
{
	call_generated(&code, ask);
}

static void guess_into_page(void)
{
	getppid_from(withheld, withheld);
}

/* The guess is good, and leads to a function with a rule, whose frame reaches into the page. */
static void rule_into_page_after_guess(void)
{
	void **record = (void **)withheld - 2;

	record[0] = NULL;
	record[1] = code.text + FUNCTION_OFFSET + RETURN_OFFSET;
	getppid_from(record, record);
}

int main(void)
{
	code = generate();
	withheld = (uint8_t *)map(NULL, 2 * PAGE, PROT_READ | PROT_WRITE) + PAGE;
	require(!register_unread(code.table, PAGE, code.text, TEXT_SIZE));

	check(waits(code.table, true, through_table), "a deferred walk waits for a table");
	check(!waits(code.table, false, through_table), "a walk at the time of the event does not, even afterwards");
	check(!waits(withheld, false, guess_into_page), "nor for what a frame pointer leads to");
	check(!waits(withheld, true, guess_into_page), "nor does a deferred walk for that");
	check(!waits(withheld, true, rule_into_page_after_guess), "or for the stack that lies beyond a guess");
	return checks_done();
}
