// SPDX-License-Identifier: GPL-3.0-or-later
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "cache.h"
#include "check.h"
#include "generation.h"
#include "pinned.h"
#include "self.h"

extern void *__libc_stack_end;

#define MOST_RANGES 128

static struct sframe_range ranges[MOST_RANGES];
static struct sframe_resident_table tables[MOST_RANGES];
static size_t nr_ranges;
static _Alignas(128) struct sframe_cache cache;

void add_table(const struct dl_phdr_info *object, const void *bytes, size_t size)
{
	for (const Elf64_Phdr *ph = object->dlpi_phdr; ph < object->dlpi_phdr + object->dlpi_phnum; ph++) {
		unsigned long start = object->dlpi_addr + ph->p_vaddr;

		if (ph->p_type != PT_LOAD || !(ph->p_flags & PF_X))
			continue;
		require(nr_ranges < MOST_RANGES && sframe_open_resident(&tables[nr_ranges], bytes, size));
		ranges[nr_ranges] = (struct sframe_range){
			start, start + ph->p_memsz, (uintptr_t)bytes, (uintptr_t)bytes + size,
			.table_file = (struct address_space *)&tables[nr_ranges],
		};
		nr_ranges++;
	}
}

static int add_own_table(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (const Elf64_Phdr *ph = object->dlpi_phdr; ph < object->dlpi_phdr + object->dlpi_phnum; ph++)
		if (ph->p_type == PT_GNU_SFRAME)
			add_table(object, (const void *)(object->dlpi_addr + ph->p_vaddr), ph->p_memsz);
	return 0;
}

void find_tables(void)
{
	dl_iterate_phdr(add_own_table, NULL);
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

const struct sframe_resident_table *sframe_pinned_table(struct sframe_memory *memory,
							const struct sframe_range *range, u64 *generation)
{
	*generation = range->table_start;
	return (const struct sframe_resident_table *)range->table_file;
}

u64 sframe_derive_generation(u64 generation, u64 first, u64 second)
{
	return generation * 0x9e3779b97f4a7c15 | 1ULL << 63;
}

/* Whatever code is mapped stays. */
void sframe_take_stamp(struct sframe_stamp *stamp)
{
	stamp->tgid = 1;
}

bool sframe_stamp_holds(const struct sframe_stamp *stamp)
{
	return stamp->tgid;
}

struct sframe_cache *sframe_get_cache(void)
{
	sframe_begin_texts(&cache.texts, 0, 1);
	return &cache;
}

void sframe_put_cache(void)
{
}

struct sframe_arch_regs regs_of(const ucontext_t *context)
{
	const mcontext_t *saved = &context->uc_mcontext;

#if defined __x86_64__
	const greg_t *r = saved->gregs;

	return (struct sframe_arch_regs){ r[REG_RIP], {
		r[REG_RAX], r[REG_RDX], r[REG_RCX], r[REG_RBX], r[REG_RSI], r[REG_RDI], r[REG_RBP], r[REG_RSP],
		r[REG_R8], r[REG_R9], r[REG_R10], r[REG_R11], r[REG_R12], r[REG_R13], r[REG_R14], r[REG_R15],
	} };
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
	sframe_begin_walk(walk);
	return sframe_walk_on(walk, frames, room);
}
