// SPDX-License-Identifier: GPL-3.0-or-later
/* A libFuzzer target: the input is a table of any ABI, and the stack as well. */
#include <assert.h>

#include "entries.h"

#define BASE 0x10000
#define MOST_ENTRIES 4

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void look_up_and_step(const struct sframe_table *table, u64 pc)
{
	static const u64 regs[32] = { [3] = BASE + 32, [10] = -1, [14] = BASE, [30] = BASE };
	const struct sframe_frame before = { pc, BASE, BASE + 16, regs, pc % 2 ? 32 : 0, pc % 2 };
	struct sframe_frame frame = before;
	struct sframe_rule rule;
	enum sframe_status status = sframe_lookup(table, pc, &rule);

	assert(rule.extent);
	if (status != SFRAME_OK)
		return;
	assert(rule.cfa.base == SFRAME_FROM_REG);

	/*
	 * A step goes up the stack, or uses up the registers that let it stay.  Only a rule that does not
	 * go by the frame's own pointers can lead to a lower stack.
	 */
	if (sframe_step(table->abi, table->memory, &rule, &frame) == SFRAME_OK)
		assert((frame.sp > before.sp && !frame.nr_regs) ||
		       (frame.sp == before.sp && (before.interrupted ? frame.nr_regs <= table->abi->ra_reg :
						  before.nr_regs && !frame.nr_regs)) ||
		       (frame.sp < before.sp && before.sp - frame.sp >= SFRAME_STACK_DISTANCE && !frame.nr_regs &&
			(rule.cfa.deref || (rule.cfa.reg != table->abi->sp_reg && rule.cfa.reg != table->abi->fp_reg))));
	else
		assert(frame.pc == before.pc && frame.sp == before.sp && frame.fp == before.fp);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	/* The memory goes on, so that only the decoder's own checks keep it from ASan's red zone. */
	struct sframe_memory table_memory = { data, BASE, -1UL - BASE }, stack = { data, BASE, size };
	struct sframe_table table;
	struct sframe_rule rule;
	u64 start;
	u32 length;

	if (sframe_open(&table, &table_memory, BASE, size) != SFRAME_OK)
		return 0;

	for (u32 nr = 0; nr < MOST_ENTRIES && sframe_entry_bounds(&table, nr, &start, &length); nr++) {
		table.memory = &table_memory;
		sframe_lookup(&table, start + length - 1, &rule);
		sframe_lookup_saves(&table, start + length - 1, &(struct sframe_saves){ 0 });
		table.memory = &stack;
		look_up_and_step(&table, start + data[size - 1]);
	}
	for (u32 nr = 0; table.version == PAGED_VERSION && nr < MOST_ENTRIES; nr++) {
		u64 pc = BASE + table.first_page + nr * PAGED_PAGE_SIZE / 2 + data[size - 1];

		table.memory = &table_memory;
		sframe_lookup_saves(&table, pc, &(struct sframe_saves){ 0 });
		table.memory = &stack;
		look_up_and_step(&table, pc);
	}
	return 0;
}
