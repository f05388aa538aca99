// SPDX-License-Identifier: GPL-3.0-or-later
/* On a kernel without the call, the library looks at nothing, allocates nothing and makes no system call. */
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "check.h"
#include "functions.h"

static bool does_nothing(void)
{
	const void *unreadable = (void *)0x10;
	size_t used = mallinfo2().uordblks;
	int result;

	require(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	result = sframe_jit_add_rows(unreadable, 64, unreadable, 1) | sframe_jit_add_code(unreadable, 64) |
		 sframe_jit_add_eh_frame(unreadable, 64, unreadable, 64) | sframe_jit_remove(unreadable, 64);
	return syscall(SYS_exit, result || mallinfo2().uordblks != used);
}

int main(void)
{
	check(!sframe_jit_is_enabled(), "the library is not enabled");
	check(in_child(does_nothing), "its functions succeed, and do nothing");
	return checks_done();
}
