// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: native LIBRARY
 * The kernel's walker, compiled for user space, beside libunwind on the chain in LIBRARY.
 */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "chain.h"
#include "check.h"
#include "measure.h"
#include "walk.h"

#define REPEATS 2000

extern void *__libc_stack_end;

static struct sframe_range ranges[32];
static size_t nr_ranges;
static _Alignas(128) struct sframe_cache cache;

static struct sframe_arch_regs regs;
static uint64_t frames[2 * DEEP];
static double our_cost, libunwind_cost;

static int add_ranges(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct sframe_range range = { 0 };

	(void)size, (void)unused;
	for (const Elf64_Phdr *ph = info->dlpi_phdr; ph < info->dlpi_phdr + info->dlpi_phnum; ph++) {
		unsigned long start = info->dlpi_addr + ph->p_vaddr;

		if (ph->p_type == PT_GNU_SFRAME) {
			range.table_start = start;
			range.table_end = start + ph->p_memsz;
		} else if (ph->p_type == PT_LOAD && ph->p_flags & PF_X) {
			range.text_start = start;
			range.text_end = start + ph->p_memsz;
		}
	}
	require(nr_ranges < ARRAY_SIZE(ranges));
	if (range.table_start)
		ranges[nr_ranges++] = range;
	return 0;
}

bool sframe_find_range(unsigned long addr, struct sframe_range *range)
{
	for (size_t i = 0; i < nr_ranges; i++) {
		if (addr >= ranges[i].text_start && addr < ranges[i].text_end) {
			*range = ranges[i];
			return true;
		}
	}
	return false;
}

/* This process has tables for all the code on its stack, never changes them, and has no probes. */

void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state)
{
	require(range && state == SFRAME_TABLE_OK);
}

bool sframe_find_code(unsigned long addr, unsigned long *start, unsigned long *end)
{
	*start = *end = addr;
	return false;
}

bool sframe_has_range(unsigned long start, unsigned long end)
{
	return start < end;
}

unsigned long sframe_entry_point(void)
{
	return getauxval(AT_ENTRY);
}

unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	(void)sp;
	return pc;
}

u64 sframe_generation(void)
{
	return 1;
}

unsigned int sframe_mappings_count(void)
{
	return 0;
}

bool sframe_table_is_constant(const struct sframe_range *range, unsigned int mappings)
{
	(void)range;
	return !mappings;
}

struct sframe_cache *sframe_get_cache(void)
{
	return &cache;
}

void sframe_put_cache(void)
{
}

static size_t walk_with_sframe(void)
{
	struct sframe_memory everything = { .size = SIZE_MAX };
	struct sframe_walk walk = {
		.memory = &everything, .regs = regs, .has_tables = true,
		.start_stack = (uintptr_t)__libc_stack_end,
	};

	return sframe_walk(&walk, frames, ARRAY_SIZE(frames));
}

static size_t walk_with_libunwind(void)
{
	return unw_backtrace((void **)frames, ARRAY_SIZE(frames));
}

static int64_t time_walks(size_t (*walk)(void), size_t *depth)
{
	int64_t began = now(), ended;

	for (int i = 0; i < REPEATS; i++)
		*depth = walk();
	ended = now();
	require(stack_is_right(frames, *depth, true));
	return ended - began;
}

/* By turns, so that both meet the same disturbances. */
static void measure(void)
{
	const struct sframe_abi *abi = sframe_abi(SFRAME_ARCH_ABI);
	int64_t ours[RUNS], theirs[RUNS];
	size_t our_depth, their_depth;
	ucontext_t context;

	require(!getcontext(&context));
	regs.pc = context.uc_mcontext.gregs[REG_RIP];
	regs.dwarf[abi->sp_reg] = context.uc_mcontext.gregs[REG_RSP];
	regs.dwarf[abi->fp_reg] = context.uc_mcontext.gregs[REG_RBP];

	for (int i = 0; i < RUNS; i++) {
		ours[i] = time_walks(walk_with_sframe, &our_depth);
		theirs[i] = time_walks(walk_with_libunwind, &their_depth);
	}
	our_cost = (double)median(ours) / REPEATS / our_depth;
	libunwind_cost = (double)median(theirs) / REPEATS / their_depth;
}

int main(int argc, char **argv)
{
	chain_function *run_chain;

	require(argc == 2);
	run_chain = load_chain(argv[1]);
	dl_iterate_phdr(add_ranges, NULL);
	run_chain(DEEP, measure);
	printf("sframe %.2f\nlibunwind %.2f\n", our_cost, libunwind_cost);
	return 0;
}
