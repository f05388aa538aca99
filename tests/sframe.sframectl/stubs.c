// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: stubs FILE
 * Hold the rules read from the PLT's instructions against FILE's table, which
 * has them from the linker's CFI.  Padding after a jump can differ.
 */
#include <stdio.h>

#include "check.h"
#include "table/stubs.h"

static bool is_padding(const struct object *object, u64 pc)
{
	const u8 *code = loaded_bytes(object, pc, 2);

	return object->abi_id == SFRAME_ABI_AMD64 && (code[0] == 0x0f || code[0] == 0x66);
}

int main(int argc, char **argv)
{
	static struct function function;
	static struct object object;
	struct sframe_memory memory;
	struct sframe_table table;
	struct problem problem;
	const GElf_Shdr *plt, *sframe;
	u64 covered = 0, wrong = 0;

	elf_version(EV_CURRENT);
	require(argc == 2 && object_open(&object, argv[1], &problem));
	plt = find_section(&object, ".plt");
	sframe = find_section(&object, ".sframe");
	require(plt && sframe);
	memory = (struct sframe_memory){ object.bytes + sframe->sh_offset, sframe->sh_addr, sframe->sh_size };
	require(sframe_open(&table, &memory, memory.addr, memory.size) == SFRAME_OK);

	scan_stubs(&object, plt, &function);
	vector_for_each(span, &function.spans) {
		struct sframe_rule rule;

		covered += span->end - span->start;
		if (!is_padding(&object, span->start) &&
		    (sframe_lookup(&table, span->start, &rule) != SFRAME_OK ||
		     !same_rule(object.abi, &rule, &span->rule)))
			wrong += printf("wrong at %#lx\n", span->start);
	}
	return wrong || covered != plt->sh_size;
}
