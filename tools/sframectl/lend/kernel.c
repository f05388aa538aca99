// SPDX-License-Identifier: GPL-3.0-or-later
#include <linux/sframe_device.h>
#include <string.h>
#include <unistd.h>

#include "arch/native.h"
#include "lend/kernel.h"
#include "process/module.h"

static long begin_mapped_loan(int lender, struct stacktrace_mapping *mapping)
{
	return sframe_lending_call(STACKTRACE_BEGIN_MAPPED_LOAN, lender, (uintptr_t)mapping, sizeof(*mapping), 0);
}

/* Ask for a mapping that cannot exist. */
static bool can_begin_loans(int lender, struct problem *problem)
{
	if (begin_mapped_loan(lender, &(struct stacktrace_mapping){ .pid = getpid() }) >= 0 || errno == ENOENT)
		return true;
	if (errno == EPERM)
		return fail(problem, "opening mapped files takes CAP_CHECKPOINT_RESTORE; run it as root");
	if (errno == EINVAL)
		return fail(problem, "the running kernel is older than this sframectl; boot the one that came with it");
	return fail_errno(problem, "cannot open mapped files");
}

static bool has_module(struct problem *problem)
{
	enum module_state state = find_module();

	if (state == MODULE_LOADED)
		return true;
	if (state != MODULE_BUILT)
		return fail(problem, "this kernel does not have stacktrace_setup, nor the module " MODULE_NAME
			    "; 'sframectl status' says how to get either");
	if (geteuid())
		return fail(problem, "the module " MODULE_NAME " has to be loaded; run it as root");
	if (load_module(problem))
		return true;
	if (errno == EKEYREJECTED)
		fail(problem, "the kernel does not know the module's key; 'sframectl status' says how to enroll it");
	return false;
}

int open_lender(struct problem *problem)
{
	int lender, cause;

	if (needs_module() && !has_module(problem))
		return -1;
	lender = sframe_lending_call(STACKTRACE_OPEN_LENDER, 0, 0, 0, 0);
	cause = errno;
	if (lender >= 0 && can_begin_loans(lender, problem))
		return lender;
	if (lender >= 0)
		close(lender);
	else if (cause == ENODEV)
		fail(problem, "the module cannot hook into the kernel, whose log says why; is kernel.ftrace_enabled 0?");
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

static bool fail_for_refusal(uid_t user, const char *what, struct problem *problem)
{
	static const char cure[] = "raise kernel.stacktrace_setup_lent_kb, and start again";

	if (errno == ENOSPC)
		return fail(problem, "the kernel has no room for more; %s", cure);
	if (errno == EDQUOT)
		return fail(problem, "the files of user %u have half of the kernel's room already; %s", user, cure);
	if (errno == EMLINK)
		return fail(problem, "it holds more libraries than the kernel takes for one file");
	return fail_errno(problem, what);
}

enum loan_result begin_loan(int lender, struct loan *loan, pid_t thread, const struct mapping *mapping,
			    bool is_dry_run, struct problem *problem)
{
	struct stacktrace_mapping request = {
		.start = mapping->start, .end = mapping->end, .pid = thread,
		.flags = is_dry_run ? STACKTRACE_MAPPING_DRY_RUN : 0,
	};
	long result = begin_mapped_loan(lender, &request);

	*loan = (struct loan){ request.fd, request.ticket, mapping->offset, request.user, result > 0 };
	if (result >= 0)
		return LOAN_BEGUN;
	switch (errno) {
	case EEXIST:
	case ENODEV:
		return LOAN_NOT_NEEDED;
	case EBUSY:
		return LOAN_UNDECIDED;
	case ETXTBSY:
		fail(problem, "it is also mapped for writing, as generated code is");
		return LOAN_BEING_WRITTEN;
	case EACCES:
		fail(problem, "opening it through another user's process takes CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
		return LOAN_MISSED;
	case ENOENT:
	case ESRCH:
		fail(problem, "it was unmapped before it could be opened");
		return LOAN_MISSED;
	default:
		fail_for_refusal(loan->user, "the kernel cannot watch it", problem);
		return LOAN_REFUSED;
	}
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

	if (!sframe_lending_call(STACKTRACE_LEND_SFRAME, lender, (uintptr_t)&request, sizeof(request),
				 STACKTRACE_LOAN_REPLACE))
		return true;
	if (errno == ESTALE)
		return fail(problem, "it changed while it was being read");
	return fail_for_refusal(loan->user, "the kernel refuses its table", problem);
}

size_t take_misses(int lender, struct stacktrace_miss *misses, size_t room, bool wants_names)
{
	long count = NATIVE_ARCH.instruction_set ?
		     sframe_lending_call(STACKTRACE_READ_MISSES, lender, (uintptr_t)misses, room,
					 wants_names ? STACKTRACE_MISSES_OF_NAMES : 0) : 0;

	return count > 0 ? count : 0;
}

bool lend_page(int lender, pid_t thread, uid_t user, const struct page_record *record, size_t size,
	       struct problem *problem)
{
	struct stacktrace_code request = { .checks = (uintptr_t)record->checks, .pid = thread };

	if (size < sizeof(*record) || size - sizeof(*record) <
	    record->nr_checks * sizeof(struct stacktrace_check) + record->nr_scopes * sizeof(struct stacktrace_scope))
		return fail(problem, "its parser gave no table");
	request.page = record->page;
	request.nr_checks = record->nr_checks;
	request.nr_scopes = record->nr_scopes;
	request.scopes = (uintptr_t)(record->checks + record->nr_checks);
	request.table_start = request.scopes + record->nr_scopes * sizeof(struct stacktrace_scope);
	request.table_length = (uintptr_t)record + size - request.table_start;

	return !sframe_lending_call(STACKTRACE_LEND_CODE, lender, (uintptr_t)&request, sizeof(request), 0) ||
	       (errno != ESRCH && fail_for_refusal(user, "the kernel refuses its table", problem));
}

bool lend_runtime(int lender, pid_t thread, uid_t user, struct stacktrace_runtime runtime, struct problem *problem)
{
	runtime.pid = thread;
	return !sframe_lending_call(STACKTRACE_LEND_RUNTIME, lender, (uintptr_t)&runtime, sizeof(runtime), 0) ||
	       (errno != ESRCH && fail_for_refusal(user, "the kernel refuses its runtime", problem));
}

bool has_lost_loans(int lender)
{
	uint64_t count;

	return read(lender, &count, sizeof(count)) > 0;
}
