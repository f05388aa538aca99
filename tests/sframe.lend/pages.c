// SPDX-License-Identifier: GPL-3.0-or-later
/* Misses, and tables that are lent for a page. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "digest.h"
#include "loan.h"
#include "table.h"

#define BLOCK STACKTRACE_CODE_BLOCK
#define WITNESS 256

static struct generated code;
static struct stacktrace_check checks[2];
static struct stacktrace_scope scopes[3];
static uint8_t *function;
static int lender;

static long call(int op, const void *argument, size_t size)
{
	return setup(op, (void *)(long)lender, (uintptr_t)argument, (void *)size, 0);
}

static struct stacktrace_code describe_page(void)
{
	const struct function_spec spec = { .size = FUNCTION_SIZE, NATIVE_ROWS };
	static uint8_t table[1 << 20];

	for (size_t nr = 0; nr < ARRAY_SIZE(checks); nr++) {
		u64 words[SFRAME_CHECKED_WORDS];

		memcpy(mempcpy(words, function + nr * BLOCK, BLOCK), function + WITNESS, BLOCK);
		checks[nr] = (struct stacktrace_check){ nr, 0xffff, WITNESS - nr * BLOCK, sframe_digest(words) };
	}
	scopes[1] = (struct stacktrace_scope){ STACKTRACE_FIRST_NAME + 1, 0 };
	scopes[2] = (struct stacktrace_scope){ STACKTRACE_FIRST_NAME + 2, 1 };
	return (struct stacktrace_code){
		(uintptr_t)function, (uintptr_t)table,
		build_table(table, &(struct table_spec){ 3, TABLE_SORTED, NATIVE_ABI, 0, 1, &spec }),
		(uintptr_t)checks, (uintptr_t)scopes, .nr_checks = ARRAY_SIZE(checks), .pid = getpid(),
	};
}

static long lend_page(struct stacktrace_code page)
{
	return call(STACKTRACE_LEND_CODE, &page, sizeof(page));
}

static bool is_covered(void)
{
	return walks_through(&code);
}

static bool is_not_covered(void)
{
	return !is_covered();
}

static bool has_misses(void)
{
	return poll(&(struct pollfd){ lender, POLLPRI }, 1, 0) == 1;
}

static bool was_missed(void)
{
	static struct stacktrace_miss misses[STACKTRACE_MAX_MISSES];
	long count = call(STACKTRACE_READ_MISSES, misses, ARRAY_SIZE(misses));

	require(count >= 0);
	for (const struct stacktrace_miss *miss = misses; miss < misses + count; miss++)
		if (miss->addr == (uintptr_t)function + RETURN_OFFSET - 1)
			return miss->flags == STACKTRACE_MISS_RETURN && miss->pid == getpid() && miss->thread == gettid() &&
			       miss->user == getuid();
	return false;
}

static void test_misses(void)
{
	check(is_not_covered() && !has_misses() && !was_missed(), "no miss is noted until a lender has asked");
	check(is_not_covered() && has_misses(), "then one makes its descriptor ready");
	check_equal(call(STACKTRACE_READ_MISSES, NULL, STACKTRACE_MAX_MISSES), -EFAULT, "an array that cannot be written");
	check(is_not_covered() && was_missed(), "a miss names the address and the thread");
	check(!has_misses() && !was_missed(), "it is reported once");
}

#define REFUSED(change, cause) \
	(page = describe_page(), change, check_equal(lend_page(page), -cause, "%s: %s", #change, #cause))

static void test_refusals(void)
{
	struct stacktrace_code page;

	REFUSED(page.page += BLOCK, EINVAL);
	REFUSED(page.pid = 0x3fffffff, ESRCH);
	REFUSED(page.table_length = 3, EINVAL);
	REFUSED(page.table_length = 1 << 19, EFBIG);
	REFUSED(page.table_start = 0, EFAULT);
	REFUSED(page.checks = 0, EFAULT);
	REFUSED(page.nr_checks = STACKTRACE_CODE_PAGE + 1, EINVAL);
	REFUSED(checks[0].addresses = 0, EINVAL);
	REFUSED(checks[0].block = 2, EINVAL);
	REFUSED(checks[1].block = 0, EINVAL);
	REFUSED(checks[1].block = STACKTRACE_CODE_PAGE / BLOCK, EINVAL);
	REFUSED(page.flags = 1, EINVAL);
	REFUSED(checks[0].scope = 1, EINVAL);
	REFUSED((page.nr_scopes = 3, checks[0].scope = 3), EINVAL);
	REFUSED((page.nr_scopes = 3, page.scopes = 0), EFAULT);
	REFUSED((page.nr_scopes = 3, scopes[2].caller = 2), EINVAL);
	REFUSED((page.nr_scopes = 3, scopes[2].name = -1), EINVAL);
	REFUSED(page.nr_scopes = STACKTRACE_CODE_PAGE + 1, EINVAL);
	check_equal(call(STACKTRACE_LEND_CODE, checks, STACKTRACE_CODE_SIZE_VER0 - 1), -EINVAL, "a short structure");
	check(!lender_figure(lender, "pages") && is_not_covered(), "none of those has lent anything");
}

static bool is_refused_without_rights(void)
{
	require(!setuid(65534));
	return lend_page(describe_page()) == -EPERM && call(STACKTRACE_READ_MISSES, NULL, 0) == -EPERM;
}

static void test_checks(void)
{
	struct stacktrace_code page;

	check(!lend_page(describe_page()) && is_covered(), "a walk uses the page's table");
	was_missed();
	check(is_covered() && !was_missed(), "and misses nothing there");
	check(in_child(is_not_covered), "another process with the same code does not");

	function[WITNESS + BLOCK - 1]++;
	check(is_not_covered() && was_missed(), "after a change to the witness, it misses again");
	function[WITNESS + BLOCK - 1]--;
	check(is_covered(), "until that is undone");

	/* The first walks have asked for a cache. */
	usleep(100000);
	check(is_covered() && is_covered(), "its rule can be cached");
	function[WITNESS]++;
	check(is_not_covered() && was_missed(), "and is checked even so");
	function[WITNESS]--;
	check(is_covered() && is_covered(), "and cached again");

	page = describe_page();
	checks[(RETURN_OFFSET - 1) / BLOCK].addresses ^= 1 << (RETURN_OFFSET - 1) % BLOCK;
	check(!lend_page(page) && is_not_covered(), "an address without a check has no rule");
	page = describe_page();
	checks[(RETURN_OFFSET - 1) / BLOCK].witness = -2 * (int)PAGE;
	check(!lend_page(page) && is_not_covered(), "nor has one with another witness");

	/* The digest is then of other bytes than the function's. */
	function[RETURN_OFFSET - 1]++;
	page = describe_page();
	function[RETURN_OFFSET - 1]--;
	check(!lend_page(page) && is_not_covered(), "nor one whose own block has changed");
	check_equal(lender_figure(lender, "pages"), 1, "each table has taken the place of the last");
}

static void test_limits(void)
{
	struct stacktrace_code page = describe_page();
	long result = 0;

	for (page.page = 1ULL << 40; !result && page.page < (1ULL << 40) + 40000ULL * STACKTRACE_CODE_PAGE;
	     page.page += STACKTRACE_CODE_PAGE)
		result = lend_page(page);
	check(!result && lender_figure(lender, "pages") <= 32768, "old pages make room for new ones");

	write_number("/proc/sys/kernel/stacktrace_setup_lent_kb", 1024);
	check_equal(lend_page(page), -ENOSPC, "they count against the limit on memory");
	write_number("/proc/sys/kernel/stacktrace_setup_lent_kb", 512 << 10);
	check(!lend_page(describe_page()) && is_covered(), "and can be lent again afterwards");
}

int main(void)
{
	code = generate();
	function = code.text + FUNCTION_OFFSET;
	lender = open_lender();
	require(lender >= 0 && !mprotect(code.text, TEXT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC));

	test_misses();
	test_refusals();
	check(in_child(is_refused_without_rights), "both ops take the right to read other processes");
	test_checks();
	test_limits();
	close(lender);
	check(is_not_covered(), "the tables go with their lender");
	return checks_done();
}
