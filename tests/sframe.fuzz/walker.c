// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A libFuzzer target: the input is a task's memory.  It begins with a table,
 * is all code and stack as well, and ends with the registers.  The walker's
 * short cuts must make no difference to the result.
 */
#include <assert.h>
#include <limits.h>

#include "cache/cache.h"
#include "registered.h"
#include "walk/walk.h"

/* At 0, the addresses in the input are small numbers, which mutation finds. */
#define BASE 0
#define MOST_FRAMES 16

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static struct task {
	u16 pc, sp, fp, other, bias, text_end, start_stack, entry;
} task;

static size_t memory_size;
static struct sframe_cache cache;
static bool takes_short_cuts, has_copy;
static struct sframe_copy copy;
static u8 state;

static bool is_code(unsigned long addr)
{
	return addr <= UINT16_MAX;
}

static bool is_generated(void)
{
	return task.entry & 2;
}

/* Only the walks that take short cuts have the copy, and some of those have a second table. */
bool sframe_find_region(struct sframe_region *region, unsigned long addr, struct sframe_memory *memory)
{
	*region = (struct sframe_region){ { 0, UINT16_MAX + 1 }, .is_watched = has_copy && task.entry & 128 };
	if (!sframe_narrow(&region->span, addr, 0, task.text_end)) {
		region->is_generated = is_generated();
		return is_code(addr);
	}

	region->nr_sources = task.entry & 4 ? 2 : 1;
	for (unsigned int nr = 0; nr < region->nr_sources; nr++)
		region->sources[nr] = (struct sframe_source){
			takes_short_cuts && has_copy && !(task.entry & 32) ? &copy : NULL,
			BASE + (long)(int16_t)task.bias + nr * task.other,
			{ BASE, memory_size, .is_mapped = true }, &state,
		};
	return true;
}

unsigned int sframe_page_generation;
u64 sframe_noted[1 << SFRAME_NOTED_SET_BITS];

/* Some addresses have passed their check, and have the same table in another place. */
bool sframe_find_page_table(struct sframe_checked *found, unsigned long addr, struct sframe_memory *memory)
{
	static const struct stacktrace_scope scopes[] = { {}, { STACKTRACE_FIRST_NAME }, { STACKTRACE_FIRST_NAME + 1, 1 } };
	static struct stacktrace_check check;
	u64 words[SFRAME_CHECKED_WORDS];

	if (!sframe_read(memory, addr - addr % STACKTRACE_CODE_BLOCK, words, STACKTRACE_CODE_BLOCK))
		return false;
	memcpy(words + 2, words, STACKTRACE_CODE_BLOCK);
	check = (struct stacktrace_check){ .digest = sframe_digest(words), .scope = addr % 3 };
	*found = (struct sframe_checked){ &copy, BASE + task.text_end, &check, scopes };
	return has_copy && addr % 5;
}

/* Each kind of list, whose records are wherever the input's words lead. */
const struct stacktrace_runtime *sframe_find_runtime(void)
{
	static struct stacktrace_runtime runtime;

	runtime = (struct stacktrace_runtime){
		.hosts = { { 0, task.other } }, .compiled = { task.text_end, UINT16_MAX },
		.heads = { { 1, { 0 }, UINT16_MAX }, { 2, { 8, 8 }, UINT16_MAX } },
		.marks = { { 1, { 8 }, 1 }, { 2, { 0, 0 }, ~0ULL } }, .nr_marks = 2,
		.state_mask = 1, .state = 8, .function = -8, .position = 16, .flags = (task.entry >> 9) % 3,
	};
	return &runtime;
}

void sframe_note_miss(u64 addr, u64 hint, u32 flags, struct sframe_memory *memory)
{
	assert(is_code(addr) && !(flags && hint));
}

void sframe_note_name(u64 hash, u32 period, u64 function, struct sframe_memory *memory)
{
	assert(function && !(function % SFRAME_WORD_SIZE));
	sframe_mark_noted(hash, period);
}

void sframe_wait_for_stored(unsigned long addr)
{
	assert(!"these walks wait for nothing");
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

void sframe_take_stamp(struct sframe_stamp *stamp)
{
	stamp->birth = copy.id;
}

bool sframe_is_stamp_valid(const struct sframe_stamp *stamp)
{
	return stamp->birth == copy.id && !(task.entry & 64);
}

struct sframe_cache *sframe_get_cache(void)
{
	if (!takes_short_cuts)
		return NULL;
	cache.process = cache.processes;
	if (!sframe_is_stamp_valid(&cache.process->stamp))
		sframe_forget_regions(cache.process);
	return &cache;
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
	struct sframe_memory memory = { data, BASE, memory_size, budget, .thread = task.other };
	struct sframe_walk walk = { 0 };
	struct outcome outcome = { 0 };

	for (size_t reg = 0; reg < SFRAME_ARCH_NR_REGS; reg++)
		walk.steps.regs.dwarf[reg] = task.other;
	walk.steps.regs.pc = task.pc;
	walk.steps.regs.dwarf[abi->sp_reg] = task.sp;
	walk.steps.regs.dwarf[abi->fp_reg] = task.fp;
	sframe_begin_walk(&walk, &memory, &walk.steps.regs, task.start_stack, task.entry % 2);
	walk.has_tables = task.text_end;
	if (task.entry & 256)
		sframe_begin_names(&walk, outcome.entries, MOST_FRAMES, task.entry, 1);

	sframe_finish_walk(&walk, outcome.entries, MOST_FRAMES);
	memset(outcome.entries + walk.nr, 0, (MOST_FRAMES - walk.nr) * sizeof(*outcome.entries));
	outcome.depth = walk.nr;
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
	copy.id++;
	has_copy = sframe_open_bytes(&copy.table, data, size) == SFRAME_OK && copy.table.abi == sframe_abi(SFRAME_ARCH_ABI);

	takes_short_cuts = false;
	plain = walk_input(data, INT_MAX);
	assert(plain.depth && plain.depth <= MOST_FRAMES && plain.guesses < plain.depth);
	assert(plain.end <= STACKTRACE_END_DEPTH_LIMIT);
	assert(plain.end != STACKTRACE_END_DEPTH_LIMIT || plain.depth == MOST_FRAMES);
	for (unsigned int i = 1; i < plain.depth; i++)
		assert(is_code(plain.entries[i]) || is_code(plain.entries[i] - 1) ||
		       (task.entry & 256 && plain.entries[i] / STACKTRACE_FIRST_NAME == 1));

	hasty = walk_input(data, task.other);
	assert(hasty.depth && hasty.depth <= MOST_FRAMES && hasty.guesses < hasty.depth);

	takes_short_cuts = true;
	for (int pass = 0; pass < 2; pass++) {
		struct outcome cached = walk_input(data, INT_MAX);

		assert(!memcmp(&cached, &plain, sizeof(plain)));
	}
	return 0;
}
