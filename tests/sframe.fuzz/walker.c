// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A libFuzzer target: the input is a task's memory.  It begins with a table,
 * is all code and stack as well, and ends with the registers.  The walker's
 * short cuts must make no difference to the result.
 */
#include <assert.h>
#include <limits.h>

#include "cache.h"
#include "generation.h"
#include "pinned.h"
#include "walk.h"

/* At 0, the addresses in the input are small numbers, which mutation finds. */
#define BASE 0
#define MOST_FRAMES 16

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static struct task {
	u16 pc, sp, fp, other, bias, text_end, start_stack, entry;
} task;

static size_t memory_size;
static struct sframe_cache cache;
static bool takes_short_cuts, rules_are_private;
static u64 generation, nr_checks;
static struct sframe_resident_table resident;

bool sframe_find_range(unsigned long addr, struct sframe_range *range)
{
	if (addr >= task.text_end)
		return false;
	*range = (struct sframe_range){ 0, task.text_end, BASE, BASE + memory_size, (long)(int16_t)task.bias };
	range->is_generated = task.entry & 8;
	if (!range->is_generated && !(task.entry & 32))
		range->table_file = (struct address_space *)&resident;
	return true;
}

bool sframe_find_range_beneath(unsigned long addr, struct sframe_range *range)
{
	return sframe_find_range(addr, range);
}

/* A table that was always being replaced would rightly use up any budget. */
bool sframe_is_current(const struct sframe_range *range, unsigned long addr)
{
	assert(range->is_generated && addr < range->text_end);
	return !(task.entry & 16) || ++nr_checks % 3 == 0;
}

void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state)
{
	assert(range->text_end == task.text_end && state != SFRAME_TABLE_UNREAD);
}

static bool is_code(unsigned long addr)
{
	return addr <= UINT16_MAX;
}

static bool is_generated(void)
{
	return task.entry & 2;
}

bool sframe_find_code(unsigned long addr, struct sframe_code *code)
{
	if (!is_code(addr))
		return false;
	*code = (struct sframe_code){ addr < task.text_end ? 0 : task.text_end, UINT16_MAX + 1, is_generated() };
	return true;
}

bool sframe_has_range(unsigned long start, unsigned long end)
{
	return start < task.text_end && start < end;
}

unsigned long sframe_entry_point(void)
{
	return task.entry;
}

unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	/* The kernel's trampoline has no table, is not generated, and is aligned like a function. */
	if (is_generated() || pc <= task.text_end || pc % SFRAME_ARCH_FUNCTION_ALIGN)
		return pc;
	return pc == task.other ? sp : pc;
}

u64 sframe_generation(bool *is_private)
{
	*is_private = rules_are_private;
	return generation << 1 | rules_are_private;
}

void sframe_keep_rules_private(void)
{
	rules_are_private = true;
}

unsigned int sframe_mappings_count(void)
{
	return 0;
}

enum sframe_constancy sframe_table_constancy(const struct sframe_range *range, unsigned int mappings)
{
	assert(range->table_end && !mappings);
	return task.entry & 4 ? SFRAME_OWN_COPY : SFRAME_FILE_BYTES;
}

const struct sframe_resident_table *sframe_pinned_table(struct sframe_memory *memory,
							const struct sframe_range *range, u64 *name)
{
	*name = generation;
	return range->table_file && resident.bytes ? &resident : NULL;
}

u64 sframe_derive_generation(u64 name, u64 first, u64 second)
{
	return name | 1ULL << 63;
}

void sframe_take_stamp(struct sframe_stamp *stamp)
{
	stamp->birth = generation;
}

bool sframe_stamp_holds(const struct sframe_stamp *stamp)
{
	return stamp->birth == generation && !(task.entry & 64);
}

struct sframe_cache *sframe_get_cache(void)
{
	bool is_private;

	sframe_begin_texts(&cache.texts, generation, sframe_generation(&is_private));
	return takes_short_cuts ? &cache : NULL;
}

void sframe_put_cache(void)
{
	assert(takes_short_cuts);
}

struct outcome {
	unsigned long depth, end, guesses, entries[MOST_FRAMES];
};

static struct outcome walk_input(const u8 *data, int budget)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);
	struct sframe_memory memory = { data, BASE, memory_size, budget };
	struct sframe_walk walk = { .memory = &memory };
	struct outcome outcome = { 0 };

	for (size_t reg = 0; reg < SFRAME_ARCH_NR_REGS; reg++)
		walk.regs.dwarf[reg] = task.other;
	walk.regs.pc = task.pc;
	walk.regs.dwarf[abi->sp_reg] = task.sp;
	walk.regs.dwarf[abi->fp_reg] = task.fp;
	walk.start_stack = task.start_stack;
	walk.has_tables = task.text_end;
	walk.probed = task.entry % 2;

	sframe_begin_walk(&walk);
	outcome.depth = sframe_walk_on(&walk, outcome.entries, MOST_FRAMES);
	outcome.end = sframe_walk_end(&walk);
	outcome.guesses = walk.nr_guesses;
	return outcome;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct outcome plain, hasty;

	if (size < sizeof(task))
		return 0;
	memcpy(&task, data + size - sizeof(task), sizeof(task));
	memory_size = size;
	generation++;
	nr_checks = 0;
	rules_are_private = false;
	resident.bytes = NULL;
	sframe_open_resident(&resident, data, size);

	takes_short_cuts = false;
	plain = walk_input(data, INT_MAX);
	assert(plain.depth && plain.depth <= MOST_FRAMES && plain.guesses < plain.depth);
	assert(plain.end <= STACKTRACE_END_DEPTH_LIMIT);
	assert(plain.end != STACKTRACE_END_DEPTH_LIMIT || plain.depth == MOST_FRAMES);
	for (unsigned int i = 1; i < plain.depth; i++)
		assert(is_code(plain.entries[i]) || is_code(plain.entries[i] - 1));

	hasty = walk_input(data, task.other);
	assert(hasty.depth && hasty.depth <= MOST_FRAMES && hasty.guesses < hasty.depth);

	takes_short_cuts = true;
	for (int pass = 0; pass < 2; pass++) {
		struct outcome cached = walk_input(data, INT_MAX);

		assert(!memcmp(&cached, &plain, sizeof(plain)));
	}
	return 0;
}
