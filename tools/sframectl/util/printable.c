// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>
#include <string.h>

#include "util/allocate.h"
#include "util/printable.h"

/* The length of the printable UTF-8 character at TEXT, or 0.  XML forbids U+FFFE and U+FFFF. */
static size_t character_length(const unsigned char *text)
{
	static const unsigned int lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	unsigned int code = text[0] & (0x7f >> length);

	if (text[0] < 0xc0 || text[0] > 0xf4)
		return text[0] >= ' ' && text[0] < 0x7f;

	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= lowest[length] && code <= 0x10ffff && code >> 11 != 0x1b && code >> 1 != 0x7fff ? length : 0;
}

static char *escape(const char *name, bool keeps_backslashes)
{
	char *text = allocated(malloc(4 * strlen(name) + 1)), *out = text;

	while (*name) {
		size_t length = *name == '\\' ? keeps_backslashes : character_length((const unsigned char *)name);

		if (length)
			out = mempcpy(out, name, length);
		else
			out += sprintf(out, "\\%03o", (unsigned char)*name);
		name += length ?: 1;
	}
	*out = '\0';
	return text;
}

char *printable(const char *name)
{
	return escape(name, false);
}

char *readable(const char *name)
{
	return escape(name, true);
}
