// SPDX-License-Identifier: GPL-3.0-or-later
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "process/machine.h"
#include "util/allocate.h"

#define LENDER_NAME "anon_inode:[sframe-lender]"

long kernel_setting(const char *name, long otherwise)
{
	char *path = format_string("/proc/sys/kernel/%s", name);
	FILE *file = fopen(path, "re");
	long value;

	if (!file || fscanf(file, "%ld", &value) != 1)
		value = otherwise;
	if (file)
		fclose(file);
	free(path);
	return value;
}

pid_t find_lender(void)
{
	glob_t descriptors = { 0 };
	pid_t lender = 0;

	glob("/proc/[1-9]*/fd/*", GLOB_NOSORT, NULL, &descriptors);
	for (size_t i = 0; i < descriptors.gl_pathc && !lender; i++) {
		char target[sizeof(LENDER_NAME) + 1] = "";

		if (readlink(descriptors.gl_pathv[i], target, sizeof(target) - 1) > 0 && !strcmp(target, LENDER_NAME))
			lender = atoi(descriptors.gl_pathv[i] + strlen("/proc/"));
	}
	globfree(&descriptors);
	return lender;
}
