// SPDX-License-Identifier: GPL-3.0-or-later
#include <string.h>
#include <unistd.h>

#include "lend/kernel.h"

#define SYSCTL "/proc/sys/kernel/stacktrace_setup"

int open_lender(struct problem *problem)
{
	int lender = stacktrace_setup(STACKTRACE_OPEN_LENDER, 0, 0, 0, 0), cause = errno;

	if (lender >= 0)
		return lender;
	if (cause == ENOSYS && access(SYSCTL, F_OK))
		fail(problem, "this kernel does not have stacktrace_setup; boot one with CONFIG_STACKTRACE_SETUP");
	else if (cause == ENOSYS && getauxval(AT_STACKTRACE_SETUP))
		fail(problem, "a seccomp filter denies stacktrace_setup; lend from outside the sandbox");
	else if (cause == ENOSYS || cause == EPERM)
		fail(problem, "kernel.stacktrace_setup is 0; run 'sysctl kernel.stacktrace_setup=1'");
	else if (cause == EINVAL || cause == EOPNOTSUPP)
		fail(problem, "this kernel cannot borrow tables; boot one with CONFIG_SFRAME_LENDING");
	else if (cause == EACCES)
		fail(problem, "lending takes CAP_PERFMON; run it as root");
	else if (cause == EBUSY)
		fail(problem, "the kernel has as many lenders as it allows");
	else
		fail(problem, "cannot begin to lend: %s", strerror(cause));
	return -1;
}

static bool fail_for_room(struct problem *problem)
{
	return fail(problem, "the kernel has no room for more; raise kernel.stacktrace_setup_lent_kb, and start again");
}

bool begin_loan(int lender, struct loan *loan, struct problem *problem)
{
	long result = stacktrace_setup(STACKTRACE_BEGIN_LOAN, lender, loan->file, (uintptr_t)&loan->ticket, 0);

	loan->is_renewal = result > 0;
	loan->is_being_written = result < 0 && errno == ETXTBSY;
	if (result >= 0)
		return true;
	if (errno == EEXIST || errno == EINVAL)
		return decline(problem, "needs no loan");
	if (loan->is_being_written)
		return fail(problem, "it is also mapped for writing, as generated code is");
	return errno == ENOSPC ? fail_for_room(problem) : fail_errno(problem, "the kernel cannot watch it");
}

bool lend_record(int lender, const struct loan *loan, const struct loan_record *record, size_t size,
		 struct problem *problem)
{
	struct stacktrace_loan request = { .ticket = loan->ticket, .fd = loan->file };

	if (size < sizeof(*record) || record->nr_segments > STACKTRACE_MAX_SEGMENTS)
		return fail(problem, "its parser gave no table");
	request.table_start = (uintptr_t)record->table;
	request.table_length = size - sizeof(*record);
	request.segments = (uintptr_t)record->segments;
	request.nr_segments = record->nr_segments;

	if (!stacktrace_setup(STACKTRACE_LEND_SFRAME, lender, (uintptr_t)&request, sizeof(request), 0))
		return true;
	if (errno == ESTALE)
		return fail(problem, "it changed while it was being read");
	return errno == ENOSPC ? fail_for_room(problem) : fail_errno(problem, "the kernel refuses its table");
}

bool has_lost_loans(int lender)
{
	uint64_t count;

	return read(lender, &count, sizeof(count)) > 0;
}
