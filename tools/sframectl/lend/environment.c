// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lend/environment.h"
#include "util/allocate.h"

static const struct {
	const char *name, *value;
	const char *separator;		/* NULL unless the variable is a list. */
	bool goes_first;		/* In a list where the last word counts, so that the user's does. */
} variables[] = {
	{ "LD_PRELOAD", PRELOAD_PATH, ":", false },
	/* AddressSanitizer ends a program in which another library is loaded before its own. */
	{ "ASAN_OPTIONS", "verify_asan_link_order=0", ":", true },

	{ "SFRAME_JIT_PERF_MAP", "1", NULL, false },
	{ "NODE_OPTIONS", "--perf-basic-prof --interpreted-frames-native-stack", " ", true },
	/* By the leading zero, the preloaded library knows that it may take this back. */
	{ "PYTHONPERFSUPPORT", "01", NULL, false },
};

bool set_jit_environment(struct problem *problem)
{
	if (access(PRELOAD_PATH, R_OK))
		return fail(problem, "--jit needs %s (Debian: libsframe-jit1): %s", PRELOAD_PATH, strerror(errno));

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *old = getenv(variables[i].name), *ours = variables[i].value;
		bool goes_first = variables[i].goes_first;
		char *value;
		int failure;

		if (old && (!variables[i].separator || strstr(old, ours)))
			continue;
		value = !old || !*old ? format_string("%s", ours) :
			format_string("%s%s%s", goes_first ? ours : old, variables[i].separator, goes_first ? old : ours);
		failure = setenv(variables[i].name, value, true);
		free(value);
		if (failure)
			return fail_for_memory(problem);
	}
	return true;
}
