// SPDX-License-Identifier: GPL-3.0-or-later
/* For the programs that walk the chain. */
#include <dlfcn.h>
#include <err.h>
#include <execinfo.h>
#include <string.h>

#include "chain.h"
#include "check.h"

static struct dl_find_object library;

chain_function *load_chain(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW), *function;

	if (!handle)
		errx(1, "%s", dlerror());
	function = dlsym(handle, "chain");
	require(function && !_dl_find_object(function, &library));
	return (chain_function *)function;
}

static bool in_chain(uint64_t frame)
{
	return frame >= (uintptr_t)library.dlfo_map_start && frame < (uintptr_t)library.dlfo_map_end;
}

static void skip_to_chain(const uint64_t **frames, size_t *depth)
{
	for (; *depth && !in_chain(**frames); ++*frames)
		--*depth;
}

bool stack_is_right(const uint64_t *frames, size_t depth, bool whole)
{
	uint64_t buffer[2 * DEEP];
	const uint64_t *truth = buffer;
	size_t true_depth = backtrace((void **)buffer, ARRAY_SIZE(buffer));

	skip_to_chain(&frames, &depth);
	skip_to_chain(&truth, &true_depth);
	while (!whole && true_depth && !in_chain(truth[true_depth - 1]))
		true_depth--;
	return true_depth >= SHALLOW && (whole ? depth == true_depth : depth >= true_depth) &&
	       !memcmp(frames, truth, true_depth * sizeof(*truth));
}
