// SPDX-License-Identifier: GPL-3.0-or-later
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "cache.h"
#include "check.h"
#include "generation.h"
#include "self.h"

extern void *__libc_stack_end;

static struct sframe_range ranges[32];
static size_t nr_ranges;
static _Alignas(128) struct sframe_cache cache;

static int add_ranges(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct sframe_range range = { 0 };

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

void find_tables(void)
{
	dl_iterate_phdr(add_ranges, NULL);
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

bool sframe_find_range_beneath(unsigned long addr, struct sframe_range *range)
{
	require(addr && range);
	return false;
}

/* No table here is a JIT compiler's. */
bool sframe_is_current(const struct sframe_range *range, unsigned long addr)
{
	abort();
}

void sframe_record_state(const struct sframe_range *range, enum sframe_table_state state)
{
	require(range && state == SFRAME_TABLE_OK);
}

bool sframe_find_code(unsigned long addr, struct sframe_code *code)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long from, to;
	bool found = false;
	char executable;

	require(maps);
	while (!found && fscanf(maps, "%lx-%lx %*2c%c%*[^\n]", &from, &to, &executable) == 3)
		found = addr >= from && addr < to && executable == 'x';
	fclose(maps);
	if (found)
		*code = (struct sframe_code){ from, to };
	return found;
}

bool sframe_has_range(unsigned long start, unsigned long end)
{
	for (size_t i = 0; i < nr_ranges; i++)
		if (ranges[i].text_start < end && ranges[i].text_end > start)
			return true;
	return false;
}

unsigned long sframe_entry_point(void)
{
	return getauxval(AT_ENTRY);
}

unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	return pc;
}

u64 sframe_generation(bool *is_private)
{
	*is_private = false;
	return 1;
}

/* No table here is a process's own copy. */
void sframe_keep_rules_private(void)
{
	abort();
}

unsigned int sframe_mappings_count(void)
{
	return 0;
}

enum sframe_constancy sframe_table_constancy(const struct sframe_range *range, unsigned int mappings)
{
	return mappings ? SFRAME_CHANGEABLE : SFRAME_FILE_BYTES;
}

struct sframe_cache *sframe_get_cache(void)
{
	return &cache;
}

void sframe_put_cache(void)
{
}

struct sframe_arch_regs regs_of(const ucontext_t *context)
{
	const mcontext_t *saved = &context->uc_mcontext;

#if defined __x86_64__
	return (struct sframe_arch_regs){
		.pc = saved->gregs[REG_RIP], .dwarf = { [6] = saved->gregs[REG_RBP], saved->gregs[REG_RSP] }
	};
#elif defined __aarch64__
	return (struct sframe_arch_regs){ .pc = saved->pc, .dwarf = { [29] = saved->regs[29], [31] = saved->sp } };
#else
	return (struct sframe_arch_regs){
		.pc = saved->gregs[14], .dwarf = { [11] = saved->gregs[11], [15] = saved->gregs[15] }
	};
#endif
}

size_t walk_self(const struct sframe_arch_regs *regs, uint64_t *frames, size_t room, struct sframe_walk *walk)
{
	static struct sframe_memory everything = { .size = SIZE_MAX };

	everything.budget = INT_MAX;
	*walk = (struct sframe_walk){
		.memory = &everything, .regs = *regs, .has_tables = true,
		.start_stack = (uintptr_t)__libc_stack_end,
	};
	return sframe_walk(walk, frames, room);
}
