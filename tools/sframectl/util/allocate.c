// SPDX-License-Identifier: GPL-3.0-or-later
#include <error.h>
#include <search.h>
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

void *find_or_copy(const void *key, size_t size, void **tree, int (*compare)(const void *, const void *))
{
	void **found = allocated(tsearch(key, tree, compare));

	if (*found == key)
		*found = memcpy(allocated(malloc(size)), key, size);
	return *found;
}
