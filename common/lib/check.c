// SPDX-License-Identifier: GPL-3.0-or-later
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static bool any_failed;

static bool report(bool ok, const char *format, va_list arguments)
{
	fputs(ok ? "PASS: " : "FAIL: ", stdout);
	vprintf(format, arguments);
	putchar('\n');
	fflush(stdout);
	any_failed |= !ok;
	return ok;
}

bool check(bool ok, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report(ok, format, arguments);
	va_end(arguments);
	return ok;
}

bool check_equal(long got, long want, const char *format, ...)
{
	va_list arguments;

	if (got != want)
		printf("got %ld, want %ld\n", got, want);
	va_start(arguments, format);
	report(got == want, format, arguments);
	va_end(arguments);
	return got == want;
}

bool in_child(bool (*body)(void))
{
	int status;
	pid_t pid;

	fflush(stdout);
	pid = fork();
	require(pid >= 0);
	if (!pid) {
		bool ok = body();

		fflush(stdout);
		_exit(!ok);
	}
	require(waitpid(pid, &status, 0) == pid);
	return !status;
}

int checks_done(void)
{
	puts("END");
	return any_failed;
}

void require_failed(const char *what, const char *file, int line)
{
	err(2, "%s:%d: %s", file, line, what);
}
