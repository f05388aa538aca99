// SPDX-License-Identifier: GPL-3.0-or-later
#include <stdio.h>

#include "process/machine.h"
#include "util/allocate.h"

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
