// SPDX-License-Identifier: GPL-3.0-or-later
/* <sys/stacktrace.h> and backtrace(), where the kernel does not offer the call. */
#include <execinfo.h>
#include <signal.h>
#include <sys/stacktrace.h>

#include "check.h"

static volatile bool found_caller;
static void *volatile caller;

static void on_signal(int number)
{
	void *frames[32];

	for (int depth = backtrace(frames, ARRAY_SIZE(frames)); number && depth--;)
		found_caller |= frames[depth] == caller;
}

int main(void)
{
	/* Never make the call outside the guest. */
	require(!getauxval(AT_STACKTRACE_SETUP));
	check(stacktrace_setup(STACKTRACE_UNREGISTER_SFRAME, 0, 0, 0, 0) == -1 && errno == ENOSYS,
	      "the wrapper fails with ENOSYS");

	caller = __builtin_return_address(0);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
#ifndef __s390x__	/* There it does not under qemu-user, with any glibc. */
	check(found_caller, "backtrace() gets through a signal frame");
#endif
	return checks_done();
}
