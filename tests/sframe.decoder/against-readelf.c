// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: readelf --sframe FILE | against-readelf FILE
 * Hold the decoder against readelf at every address that FILE's table covers.
 */
#include <fcntl.h>
#include <libelf.h>
#include <libgen.h>
#include <stdio.h>

#include "check.h"
#include "describe.h"

#define RULE_SIZE 160

/* readelf does not print it, and only PLTs repeat. */
#define PLT_ENTRY_SIZE 16

static struct sframe_table table;
static unsigned long nr_addresses, nr_wrong;

static struct {
	unsigned long start, size;
	bool repeats, signal;
	size_t nr_rows;
	struct { unsigned long offset; char rule[RULE_SIZE]; } rows[4096];
} function;

static void open_table(const char *path)
{
	static struct sframe_memory memory;
	const Elf64_Phdr *headers;
	static Elf *elf;
	size_t count;

	elf_version(EV_CURRENT);
	elf = elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, NULL);
	headers = elf64_getphdr(elf);
	require(headers && !elf_getphdrnum(elf, &count));
	for (const Elf64_Phdr *ph = headers; ph < headers + count; ph++)
		if (ph->p_type == PT_GNU_SFRAME)
			memory = (struct sframe_memory){
				elf_rawfile(elf, NULL) + ph->p_offset, ph->p_vaddr, ph->p_filesz };
	require(sframe_open(&table, &memory, memory.addr, memory.size) == SFRAME_OK);
}

/* From readelf's "sp+8", "(fp-8)", "c-16", "r10+0", "u" and "f" to our spelling. */
static void translate(char *rule, const char *label, const char *column)
{
	bool deref = column[0] == '(';
	const char *base = column + deref, *offset = strpbrk(base, "+-");
	char *out = rule + strlen(rule);
	int reg = base[0] == 's' ? 7 : 6, value = 0;

	if (!offset) {
		sprintf(out, "%s=%s", label, strcmp(label, " ra") ? "same" : "[cfa-8]");
		return;
	}
	require(sscanf(offset, "%d", &value) == 1);
	if (base[0] == 'r')
		require(sscanf(base, "r%d", &reg) == 1);
	if (base[0] == 'c')
		sprintf(out, "%s=[cfa%+d]", label, value);
	else
		sprintf(out, deref ? "%s=[r%d%+d]" : "%s=r%d%+d", label, reg, value);
}

static void add_row(unsigned long addr, const char *cfa, const char *fp, const char *ra)
{
	char *rule = function.rows[function.nr_rows].rule;

	function.rows[function.nr_rows].offset = function.repeats ? addr : addr - function.start;
	require(++function.nr_rows < ARRAY_SIZE(function.rows));
	if (!strcmp(fp, "undefined")) {
		strcpy(rule, "OUTERMOST");
		return;
	}
	rule[0] = '\0';
	translate(rule, "cfa", cfa);
	translate(rule, " ra", ra);
	translate(rule, " fp", fp);
}

static void compare_function(void)
{
	for (unsigned long pc = 0; pc < function.size; pc++, nr_addresses++) {
		unsigned long offset = function.repeats ? pc % PLT_ENTRY_SIZE : pc;
		const char *want = function.signal ? "SIGNAL_TRAMPOLINE" : "OUTERMOST";
		const char *got = describe_lookup(&table, function.start + pc);

		for (size_t i = 0; i < function.nr_rows && function.rows[i].offset <= offset; i++)
			want = function.rows[i].rule;
		if (strcmp(got, want) && nr_wrong++ < 10)
			printf("%#lx: got %s, want %s\n", function.start + pc, got, want);
	}
	function.size = function.nr_rows = 0;
}

int main(int argc, char **argv)
{
	char line[512];

	require(argc == 2);
	open_table(argv[1]);

	while (fgets(line, sizeof(line), stdin)) {
		char cfa[32], fp[32], ra[32] = "";
		unsigned long addr;

		if (strstr(line, "func idx")) {
			const char *attributes = strstr(line, "attr = ");

			compare_function();
			require(sscanf(line, " func idx [%*u]: pc = %lx, size = %lu",
				       &function.start, &function.size) == 2);
			function.signal = attributes && strchr(attributes, 'S');
		} else if (strstr(line, "STARTPC")) {
			function.repeats = strstr(line, "[m]");
		} else if (function.size &&
			   sscanf(line, "%lx %31s %31s %31s", &addr, cfa, fp, ra) >= 3) {
			add_row(addr, cfa, fp, ra);
		}
	}
	compare_function();

	printf("version %d, %lu addresses, %lu wrong\n", table.version, nr_addresses, nr_wrong);
	check(nr_addresses && !nr_wrong, "every address of %s", basename(argv[1]));
	return checks_done();
}
