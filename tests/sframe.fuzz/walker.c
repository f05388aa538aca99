// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A libFuzzer target: the input is a task's memory.  It begins with a table,
 * is all code and stack as well, and ends with the registers.
 */
#include <assert.h>

#include "walk.h"

/* At 0, the addresses in the input are small numbers, which mutation finds. */
#define BASE 0
#define MOST_FRAMES 16

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static struct task {
	u16 pc, sp, fp, other, bias, text_end, start_stack, entry;
} task;

static size_t memory_size;

bool sframe_find_range(unsigned long addr, struct sframe_range *range)
{
	if (addr >= task.text_end)
		return false;
	*range = (struct sframe_range){ 0, task.text_end, BASE, BASE + memory_size, (long)(int16_t)task.bias };
	return true;
}

void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state)
{
	assert(range->text_end == task.text_end && state != SFRAME_TABLE_UNREAD);
}

static bool is_code(unsigned long addr)
{
	return addr <= UINT16_MAX;
}

bool sframe_find_code(unsigned long addr, unsigned long *start, unsigned long *end)
{
	*start = 0;
	*end = UINT16_MAX + 1;
	return is_code(addr);
}

unsigned long sframe_entry_point(void)
{
	return task.entry;
}

unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	return pc == task.other ? sp : pc;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);
	struct sframe_memory memory = { data, BASE, size };
	struct sframe_walk walk = { .memory = &memory };
	unsigned long entries[MOST_FRAMES];
	unsigned int depth;

	if (size < sizeof(task))
		return 0;
	memcpy(&task, data + size - sizeof(task), sizeof(task));
	memory_size = size;

	for (size_t reg = 0; reg < SFRAME_ARCH_NR_REGS; reg++)
		walk.regs.dwarf[reg] = task.other;
	walk.regs.pc = task.pc;
	walk.regs.dwarf[abi->sp_reg] = task.sp;
	walk.regs.dwarf[abi->fp_reg] = task.fp;
	walk.start_stack = task.start_stack;
	walk.has_tables = task.text_end;
	walk.probed = task.entry % 2;

	depth = sframe_walk(&walk, entries, MOST_FRAMES);
	assert(depth && depth <= MOST_FRAMES && walk.nr_guesses < depth);
	assert(walk.end <= STACKTRACE_END_DEPTH_LIMIT);
	assert(walk.end != STACKTRACE_END_DEPTH_LIMIT || depth == MOST_FRAMES);
	for (unsigned int i = 1; i < depth; i++)
		assert(is_code(entries[i]) || is_code(entries[i] - 1));
	return 0;
}
