// SPDX-License-Identifier: GPL-3.0-or-later
/* kernel.stacktrace_setup, and the announcement in the auxiliary vector. */
#include <stdlib.h>
#include <string.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"

static bool sees_no_call(void)
{
	return !getauxval(AT_STACKTRACE_SETUP) && unregister(NULL) == -ENOSYS &&
	       !count_registered("");
}

static bool new_program_sees_no_call(void)
{
	execl("/proc/self/exe", "sysctl", "after-exec", NULL);
	return false;
}

static void turn_on(void)
{
	set_sysctl(1);
}

int main(int argc, char **argv)
{
	struct generated code = generate(), other = generate();
	struct stacktrace_sframe entry = {
		(uintptr_t)other.table, other.table_size, (uintptr_t)other.text, PAGE, 0, 0, 0 };

	if (argc > 1 && !strcmp(argv[1], "after-exec"))
		return !sees_no_call();

	check(getauxval(AT_STACKTRACE_SETUP), "the call is announced");
	require(!register_text(&code, 0, TEXT_SIZE) && !register_text(&other, PAGE, PAGE));

	atexit(turn_on);
	set_sysctl(0);
	check(in_child(new_program_sees_no_call), "at 0, a new program gets no call and no tables");
	check_equal(register_text(&other, 0, PAGE), -EPERM, "at 0, registering fails");
	check_equal(setup(STACKTRACE_REGISTER_SFRAME_BATCH, &entry, 1, (void *)sizeof(entry), 0),
		    -EPERM, "at 0, a batch fails");
	check(!walks_through(&code), "at 0, no table is used");
	check_equal(unregister(other.table), 0, "at 0, unregistering works");

	turn_on();
	check(walks_through(&code), "back at 1, old registrations work");
	return checks_done();
}
