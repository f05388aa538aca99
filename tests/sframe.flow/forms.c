// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: forms FILE...
 * What a decoder has seen before must not change what it makes of an instruction.  This
 * reads each file's code from every byte, and so meets data and odd instructions too.
 */
#include <sys/param.h>

#include "arch/instruction.h"
#include "check.h"
#include "elf/object.h"

#define MOST_PLACES 400000

static bool same_instruction(const struct instruction *a, const struct instruction *b)
{
	return a->size == b->size && a->flow == b->flow && a->nr_effects == b->nr_effects &&
	       a->is_direct == b->is_direct && a->is_filler == b->is_filler && a->clobbered == b->clobbered &&
	       a->target == b->target && !memcmp(a->effects, b->effects, a->nr_effects * sizeof(*a->effects));
}

static void try_file(const char *path)
{
	long nr_valid = 0, nr_different = 0;
	const struct instruction_set *set;
	struct problem problem;
	struct object object;
	const GElf_Shdr *text;
	void *used;

	require(object_open(&object, path, &problem) && (text = find_section(&object, ".text")));
	set = object.arch->instruction_set;
	require(used = set->open_decoder());

	for (u64 at = 0; at < MIN(text->sh_size, MOST_PLACES); at += set->alignment) {
		const struct code code = loaded_code(&object, text->sh_addr + at, text->sh_size - at);
		struct instruction recalled, decoded;
		void *fresh = set->open_decoder();
		bool is_valid;

		require(fresh);
		is_valid = set->decode(fresh, &code, &decoded);
		nr_valid += is_valid;
		nr_different += set->decode(used, &code, &recalled) != is_valid ||
				(is_valid && !same_instruction(&recalled, &decoded));
		set->close_decoder(fresh);
	}
	check(nr_valid > 50000, "%s has instructions", path);
	check_equal(nr_different, 0, "%s: a used decoder agrees with a fresh one", path);
	set->close_decoder(used);
	object_close(&object);
}

int main(int argc, char **argv)
{
	require(elf_version(EV_CURRENT) != EV_NONE);
	for (int i = 1; i < argc; i++)
		try_file(argv[i]);
	return checks_done();
}
