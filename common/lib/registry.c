// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stacktrace.h>
#include <unistd.h>

#include "check.h"
#include "registry.h"

#define LINE_SIZE 1024

struct mapping {
	unsigned long start, end, offset;
	char permissions[5];
	char path[512];
};

static struct mapping mappings[1024];
static size_t nr_mappings;

bool parse_registration(const char *line, struct registration *r)
{
	r->path[0] = '\0';
	return sscanf(line, "%lx-%lx %lx-%lx %lx %7s%*[ ]%511[^\n]", &r->text_start, &r->text_end,
		      &r->table_start, &r->table_end, &r->bias, r->state, r->path) >= 6;
}

static FILE *open_registry(void)
{
	FILE *file = fopen("/proc/self/sframe", "r");

	require(file);
	return file;
}

static bool next_registration(FILE *file, struct registration *registration)
{
	char line[LINE_SIZE];

	if (!fgets(line, sizeof(line), file))
		return false;
	require(parse_registration(line, registration));
	return true;
}

size_t read_registry(struct registration *ranges, size_t room)
{
	FILE *file = open_registry();
	size_t count = 0;

	while (next_registration(file, &ranges[count]))
		require(++count < room);
	fclose(file);
	return count;
}

size_t count_registered(const char *name)
{
	struct registration registration;
	FILE *file = open_registry();
	size_t count = 0;

	while (next_registration(file, &registration))
		count += !!strstr(registration.path, name);
	fclose(file);
	return count;
}

bool find_registered(const void *text, struct registration *found)
{
	unsigned long addr = (unsigned long)text;
	struct registration registration;
	FILE *file = open_registry();
	bool holds = false;

	while (!holds && next_registration(file, &registration))
		holds = addr >= registration.text_start && addr < registration.text_end;
	fclose(file);
	if (holds && found)
		*found = registration;
	return holds;
}

size_t count_stored_tables(void)
{
	struct registration registration;
	FILE *file = open_registry();
	size_t count = 0;

	while (next_registration(file, &registration))
		count += registration.table_start == STACKTRACE_HELD_TABLE;
	fclose(file);
	return count;
}

static void read_mappings(void)
{
	FILE *file = fopen("/proc/self/maps", "r");
	char line[LINE_SIZE];

	require(file);
	for (nr_mappings = 0; fgets(line, sizeof(line), file);) {
		struct mapping *m = &mappings[nr_mappings];

		if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %511[^\n]", &m->start, &m->end,
			   m->permissions, &m->offset, m->path) == 5 &&
		    (m->path[0] == '/' || !strcmp(m->path, "[vdso]")))
			nr_mappings++;
		require(nr_mappings < ARRAY_SIZE(mappings));
	}
	fclose(file);
}

static bool segment_is_mapped(const char *path, unsigned long bias, const Elf64_Phdr *segment)
{
	unsigned long addr = bias + segment->p_vaddr;

	for (const struct mapping *m = mappings; m < mappings + nr_mappings; m++)
		if (addr >= m->start && addr < m->end)
			return !strcmp(m->path, path) &&
			       m->offset + addr - m->start == segment->p_offset &&
			       (m->permissions[2] == 'x') == !!(segment->p_flags & PF_X);
	return false;
}

static bool segment_is_registered(const char *path, unsigned long bias, const Elf64_Phdr *text,
				  const Elf64_Phdr *table)
{
	unsigned long start = bias + text->p_vaddr;
	struct registration r;

	if (find_registered((void *)start, &r) && !r.bias && !strcmp(r.path, path) &&
	    r.text_start == start && r.text_end == start + text->p_memsz &&
	    r.table_start == bias + table->p_vaddr && r.table_end == r.table_start + table->p_memsz)
		return true;
	printf("%s: the text at %lx is not registered as its headers say\n", path, start);
	return false;
}

/* If an object begins at M, count its ranges in *EXPECTED and check them. */
static bool object_is_registered(const struct mapping *m, size_t *expected)
{
	const Elf64_Ehdr *header = (const void *)m->start;
	const Elf64_Phdr *first, *end, *table = NULL;
	unsigned long bias;
	bool ok = true;

	if (m->offset || m->permissions[0] != 'r' || memcmp(header->e_ident, ELFMAG, SELFMAG))
		return true;

	first = (const void *)(m->start + header->e_phoff);
	end = first + header->e_phnum;
	bias = header->e_type == ET_DYN ? m->start : 0;
	for (const Elf64_Phdr *ph = first; ph < end; ph++) {
		if (ph->p_type == PT_GNU_SFRAME && ph->p_memsz)
			table = ph;
		/* A small file's first page can be mapped again as data. */
		if (ph->p_type == PT_LOAD && ph->p_filesz &&
		    (!segment_is_mapped(m->path, bias, ph) || (!ph->p_offset && bias + ph->p_vaddr != m->start)))
			return true;
	}

	for (const Elf64_Phdr *ph = first; table && ph < end; ph++) {
		if (ph->p_type == PT_LOAD && ph->p_flags & PF_X) {
			ok &= segment_is_registered(m->path, bias, ph, table);
			++*expected;
		}
	}
	return ok;
}

bool registry_matches_maps(void)
{
	size_t expected = 0, registered = count_registered("");
	bool ok = true;

	read_mappings();
	for (size_t i = 0; i < nr_mappings; i++)
		ok &= object_is_registered(&mappings[i], &expected);
	if (registered != expected)
		printf("%zu ranges are registered, and %zu should be\n", registered, expected);
	return ok && registered == expected;
}
