// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdarg.h>
#include <stdio.h>

#include "util/problem.h"

bool fail(struct problem *problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	return false;
}

bool fail_errno(struct problem *problem, const char *doing)
{
	return fail(problem, "%s: %m", doing);
}

bool fail_for_memory(struct problem *problem)
{
	problem->not_for_us = false;
	problem->lacks_memory = true;
	return fail(problem, "out of memory");
}

bool decline(struct problem *problem, const char *why)
{
	problem->not_for_us = true;
	return fail(problem, "%s", why);
}
