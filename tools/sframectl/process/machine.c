// SPDX-License-Identifier: GPL-3.0-or-later
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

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

size_t count_processors(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : CPU_COUNT(&allowed);
}

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) && sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}
