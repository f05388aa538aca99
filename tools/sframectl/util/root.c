// SPDX-License-Identifier: GPL-3.0-or-later
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/allocate.h"
#include "util/root.h"

/* As in the kernel. */
#define MAX_LINKS 40

static char *replaced(char *old, char *new)
{
	free(old);
	return new;
}

char *resolve_in_root(const char *root, const char *path)
{
	char *done = allocated(strdup(root)), *whole = allocated(strdup(path)), *rest = whole, *part;
	size_t root_length = strlen(root);
	int links = 0;

	while ((part = strsep(&rest, "/"))) {
		char target[PATH_MAX];
		ssize_t length;

		if (!strcmp(part, "..") && done[root_length])
			*strrchr(done, '/') = '\0';
		if (!*part || !strcmp(part, ".") || !strcmp(part, ".."))
			continue;

		done = replaced(done, format_string("%s/%s", done, part));
		length = readlink(done, target, sizeof(target));
		if (length <= 0)
			continue;
		if (links++ == MAX_LINKS) {
			free(whole);
			return replaced(done, NULL);
		}
		*(target[0] == '/' ? done + root_length : strrchr(done, '/')) = '\0';
		rest = whole = replaced(whole, format_string("%.*s/%s", (int)length, target, rest ?: ""));
	}
	free(whole);
	return *done ? done : replaced(done, allocated(strdup("/")));
}

const char *path_in_root(const char *root, const char *path)
{
	path += strlen(root);
	return *path ? path : "/";
}
