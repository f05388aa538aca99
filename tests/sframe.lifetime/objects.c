// SPDX-License-Identifier: GPL-3.0-or-later
/* Real objects whose mappings change behind the loader's back. */
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "check.h"
#include "generated.h"
#include "registry.h"
#include "stack.h"

#define HUGE_PAGE (2UL << 20)
#define WRITABLE_CODE (PROT_READ | PROT_WRITE | PROT_EXEC)

static const char *library_path;
static uint8_t *relay, *start;
static size_t size;

static void load(void)
{
	struct dl_find_object found;

	relay = dlsym(dlopen(library_path, RTLD_NOW), "relay");
	require(relay && find_registered(relay, NULL) && !_dl_find_object(relay, &found));
	start = found.dlfo_map_start;
	size = roundup((uint8_t *)found.dlfo_map_end - start, PAGE);
}

/* The old rule for this address would send a walk astray. */
static bool takes_new_code(void)
{
	struct generated code = generate_at(relay);

	return walk_from(&code)->depth == 2 && walk_ended("no-table") &&
	       !register_text(&code, FUNCTION_OFFSET, FUNCTION_SIZE) &&
	       walk_from(&code)->depth > 5 && walk_ended("outermost");
}

static bool unmapped(void)
{
	load();
	require(!munmap(start, size));
	map(start, size, WRITABLE_CODE);
	return takes_new_code();
}

static bool mapped_over(void)
{
	load();
	map(start, size, WRITABLE_CODE);
	return takes_new_code();
}

static bool moved_over(void)
{
	load();
	require(mremap(map(NULL, size, WRITABLE_CODE), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
	return takes_new_code();
}

static bool moved_away(void)
{
	uint8_t *to;

	load();
	to = map(NULL, size, PROT_NONE);
	require(mremap(start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
	map(start, size, WRITABLE_CODE);
	return !find_registered(to + (relay - start), NULL) && takes_new_code();
}

/* Elsewhere the text moves to ordinary pages. */
static bool has_huge_pages(void)
{
	FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "r");
	unsigned long bytes;

	return file && fscanf(file, "%lu", &bytes) == 1 && !fclose(file) && bytes == HUGE_PAGE;
}

static bool is_on_huge_page(void)
{
	FILE *totals = fopen("/proc/self/smaps_rollup", "r");
	unsigned long kilobytes = 0;
	char line[256];

	require(totals);
	while (fgets(line, sizeof(line), totals))
		sscanf(line, "AnonHugePages: %lu", &kilobytes);
	fclose(totals);
	return kilobytes;
}

/* This program is linked so that its text has a huge page to itself. */
static bool text_on_huge_page(void)
{
	uint8_t *room = map(NULL, 2 * HUGE_PAGE, PROT_READ | PROT_WRITE);
	uint8_t *copy = (uint8_t *)roundup((uintptr_t)room, HUGE_PAGE);
	struct registration text;

	require(find_registered(text_on_huge_page, &text) && !(text.text_start % HUGE_PAGE));
	require(!has_huge_pages() || !madvise(copy, HUGE_PAGE, MADV_HUGEPAGE));
	memcpy(copy, (void *)text.text_start, text.text_end - text.text_start);
	require(!mprotect(copy, HUGE_PAGE, PROT_READ | PROT_EXEC));
	require(mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, text.text_start) != MAP_FAILED);

	capture_stacks();
	return is_on_huge_page() == has_huge_pages() && kernel_stack_is_true() && !kernel_walk.guesses;
}

static void truncate_and_walk(void)
{
	struct registration range;

	require(find_registered(relay, &range));
	require(!truncate(library_path, (range.table_start - (uintptr_t)start) / PAGE * PAGE));
	capture_walk();
}

static bool truncated(void)
{
	load();
	((void (*)(void (*)(void)))relay)(truncate_and_walk);
	return kernel_walk.depth >= 2 && (kernel_walk.guesses || walk_ended("page-missing")) &&
	       find_registered(relay, NULL);
}

static bool vdso_moved(void)
{
	uint8_t *from = (uint8_t *)getauxval(AT_SYSINFO_EHDR), *to;
	struct registration range;

	require(find_registered(from, &range) && !strcmp(range.path, "[vdso]"));
	/* It moves only whole, and ends with its section headers. */
	size = roundup(((Elf64_Ehdr *)from)->e_shoff + ((Elf64_Ehdr *)from)->e_shnum * sizeof(Elf64_Shdr), PAGE);
	to = map(NULL, size, PROT_NONE);
	require(mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);

	return !find_registered(from, NULL) && !find_registered(to, NULL) &&
	       !setup(STACKTRACE_REGISTER_SFRAME, to + (range.table_start - range.text_start),
		      range.table_end - range.table_start, to, range.text_end - range.text_start);
}

/* The library is a copy that can be truncated. */
int main(int argc, char **argv)
{
	require(argc == 2);
	library_path = argv[1];

	check(in_child(unmapped), "after munmap of a library, no stale rule, and room for new code");
	check(in_child(mapped_over), "the same after MAP_FIXED");
	check(in_child(moved_over), "the same after mremap over it");
	check(in_child(moved_away), "the same after mremap of it");
	check(in_child(text_on_huge_page), "a program that moves its text to %s keeps its stacks",
	      has_huge_pages() ? "a huge page" : "other pages");
	check(in_child(vdso_moved), "a moved vDSO loses its table, which can be registered again");
	check(in_child(truncated), "a library truncated on disk cuts the stack, and no more");
	return checks_done();
}
