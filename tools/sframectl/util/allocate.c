// SPDX-License-Identifier: GPL-3.0-or-later
#include <error.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/allocate.h"

void *allocated(void *pointer)
{
	if (!pointer) {
		error(0, 0, "out of memory");
		exit(EXIT_TROUBLE);
	}
	return pointer;
}

char *format_string(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return allocated(length < 0 ? NULL : text);
}
