// SPDX-License-Identifier: GPL-3.0-or-later
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "cache/cache.h"
#include "check.h"
#include "registered.h"
#include "self.h"

extern void *__libc_stack_end;

#define MOST_REGIONS 128

static struct sframe_region regions[MOST_REGIONS];
static size_t nr_regions;
static _Alignas(128) struct sframe_cache cache;

void add_table(const struct dl_phdr_info *object, const void *bytes, size_t size)
{
	struct sframe_copy *copy = calloc(1, sizeof(*copy));

	require(copy && sframe_open_bytes(&copy->table, bytes, size) == SFRAME_OK);
	copy->id = nr_regions + 1;
	for (const Elf64_Phdr *ph = object->dlpi_phdr; ph < object->dlpi_phdr + object->dlpi_phnum; ph++) {
		unsigned long start = object->dlpi_addr + ph->p_vaddr;

		if (ph->p_type != PT_LOAD || !(ph->p_flags & PF_X))
			continue;
		require(nr_regions < MOST_REGIONS);
		regions[nr_regions++] = (struct sframe_region){
			{ start, start + ph->p_memsz }, .nr_sources = 1, .sources = { { copy, (uintptr_t)bytes } },
		};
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

static bool find_code(unsigned long addr, struct sframe_span *span)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long from, to;
	bool found = false;
	char executable;

	require(maps);
	while (!found && fscanf(maps, "%lx-%lx %*2c%c%*[^\n]", &from, &to, &executable) == 3)
		found = executable == 'x' && sframe_narrow(span, addr, from, to);
	fclose(maps);
	return found;
}

bool sframe_find_region(struct sframe_region *region, unsigned long addr, struct sframe_memory *memory)
{
	*region = (struct sframe_region){ { 0, ULONG_MAX } };
	for (size_t i = 0; i < nr_regions; i++) {
		if (sframe_narrow(&region->span, addr, regions[i].span.start, regions[i].span.end)) {
			*region = regions[i];
			return true;
		}
	}
	return find_code(addr, &region->span);
}

/* No region here is watched, and no walk has names. */
unsigned int sframe_page_generation;
u64 sframe_noted[1 << SFRAME_NOTED_SET_BITS];

bool sframe_find_page_table(struct sframe_checked *found, unsigned long addr, struct sframe_memory *memory)
{
	abort();
}

const struct stacktrace_runtime *sframe_find_runtime(void)
{
	abort();
}

void sframe_note_miss(u64 addr, u64 hint, u32 flags, struct sframe_memory *memory)
{
	abort();
}

void sframe_note_name(u64 hash, u32 period, u64 function, struct sframe_memory *memory)
{
	abort();
}

/* No table here is a stored one. */
void sframe_wait_for_stored(unsigned long addr)
{
	abort();
}

unsigned long sframe_entry_point(void)
{
	return getauxval(AT_ENTRY);
}

unsigned long sframe_unprobed_pc(unsigned long pc, unsigned long sp)
{
	return pc;
}

/* Whatever code is mapped stays. */
void sframe_take_stamp(struct sframe_stamp *stamp)
{
	stamp->tgid = 1;
}

bool sframe_is_stamp_valid(const struct sframe_stamp *stamp)
{
	return stamp->tgid;
}

struct sframe_cache *sframe_get_cache(void)
{
	cache.process = cache.processes;
	if (!sframe_is_stamp_valid(&cache.process->stamp))
		sframe_forget_regions(cache.process);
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
	sframe_begin_walk(walk, &everything, regs, (uintptr_t)__libc_stack_end, false);
	walk->has_tables = true;
	sframe_walk_fast(walk, frames, room);
	if (walk->status != SFRAME_OK || walk->nr == room)
		return walk->nr;

	walk->steps = (struct sframe_steps){ *regs };
	sframe_finish_walk(walk, frames, room);
	return walk->nr;
}
