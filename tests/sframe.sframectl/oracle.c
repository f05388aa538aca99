// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * usage: oracle FILE... < REPORT
 * Hold each file's table against libdw's reading of its .eh_frame.  Both are
 * evaluated on made-up registers and memory, so only their meaning is compared.
 * Prints the bytes of code that are right, wrong and not covered.  Standard input
 * can be a report of sframectl check; where that says that the CFI is at fault,
 * they are counted as corrected instead.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "decode.h"

#define SVE_LENGTH_REG 46
#define X86_PC_REG 16
#define X86_SAVED_SP 160
#define X86_SAVED_PC 168

struct caller {
	bool outermost;
	u64 cfa, ra, fp;
};

static unsigned long nr_right, nr_wrong, nr_uncovered, nr_corrected;
static u64 pc;

static struct { char *path; unsigned long start, end; } corrections[1 << 16];
static size_t nr_corrections;

static void read_corrections(void)
{
	char line[4096], path[sizeof(line)] = "";
	unsigned long start, end;

	while (fgets(line, sizeof(line), stdin)) {
		if (*line != ' ')
			sscanf(line, "%4095[^:]", path);
		if (!strstr(line, "the CFI does not fit") || sscanf(line, " %lx-%lx", &start, &end) != 2)
			continue;
		require(nr_corrections < ARRAY_SIZE(corrections));
		corrections[nr_corrections++] = (typeof(*corrections)){ strdup(path), start, end };
	}
}

static bool is_corrected(const char *path)
{
	for (size_t i = 0; i < nr_corrections; i++)
		if (pc >= corrections[i].start && pc < corrections[i].end && !strcmp(path, corrections[i].path))
			return true;
	return false;
}

static u64 word_at(u64 addr)
{
	return (addr ^ addr >> 17) * 0x9e3779b97f4a7c15;
}

static u64 reg(u64 number)
{
	return word_at(~number);
}

static u64 pc_or_reg(const struct sframe_abi *abi, u64 number)
{
	return abi->ra_reg == SFRAME_NO_REG && number == X86_PC_REG ? pc : reg(number);
}

/* An operation that is not known gives a value that nothing matches. */
static u64 evaluate(const struct sframe_abi *abi, const Dwarf_Op *ops, size_t count, u64 cfa)
{
	u64 stack[64] = { 0 }, *top = stack + 16;

	for (const Dwarf_Op *op = ops; op < ops + count && count <= 16; op++) {
		if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
			*++top = op->atom - DW_OP_lit0;
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			*++top = pc_or_reg(abi, op->atom - DW_OP_breg0) + op->number;
		else if (op->atom == DW_OP_bregx)
			*++top = reg(op->number) + op->number2;
		else if (op->atom == DW_OP_call_frame_cfa)
			*++top = cfa;
		else if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (op->atom == DW_OP_deref)
			*top = word_at(*top);
		else if (op->atom == DW_OP_and)
			top--, top[0] &= top[1];
		else if (op->atom == DW_OP_ge)
			top--, top[0] = top[0] >= top[1];
		else if (op->atom == DW_OP_shl)
			top--, top[0] <<= top[1] & 63;
		else if (op->atom == DW_OP_plus)
			top--, top[0] += top[1];
		else if (op->atom != DW_OP_stack_value)
			return 0;
	}
	return *top;
}

/* Return false if the register is undefined. */
static bool dwarf_value(const struct sframe_abi *abi, Dwarf_Frame *frame, int number, u64 cfa,
			u64 *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	require(!dwarf_frame_register(frame, number, room, &ops, &count));
	if (!count)
		*value = reg(number);
	else if (ops[0].atom == DW_OP_regx)
		*value = reg(ops[0].number);
	else if (ops[count - 1].atom == DW_OP_stack_value)
		*value = evaluate(abi, ops, count, cfa);
	else
		*value = word_at(evaluate(abi, ops, count, cfa));
	return count || !ops;
}

static struct caller by_dwarf(const struct sframe_abi *abi, Dwarf_Frame *frame, bool *depends_on_pc)
{
	int ra_column = dwarf_frame_info(frame, NULL, NULL, NULL);
	struct caller caller = { 0 };
	size_t count = 0;
	Dwarf_Op *ops;

	if (!dwarf_frame_cfa(frame, &ops, &count))
		caller.cfa = evaluate(abi, ops, count, 0);
	*depends_on_pc = count > 3;
	dwarf_value(abi, frame, abi->fp_reg, caller.cfa, &caller.fp);

	/* By default libdw calls a scratch register undefined, even if it is the return column. */
	caller.outermost = !dwarf_value(abi, frame, ra_column, caller.cfa, &caller.ra) &&
			   (abi->ra_reg == SFRAME_NO_REG || (u32)ra_column == abi->ra_reg);
	return caller;
}

static u64 sframe_value(const struct sframe_location *at, u32 own_reg, u64 cfa)
{
	u64 value = (at->base == SFRAME_FROM_REG ? reg(at->reg) : cfa) + at->offset;

	return at->base == SFRAME_UNCHANGED ? reg(own_reg) : at->deref ? word_at(value) : value;
}

/* On x86-64, CFI can say where the kernel's frame has rsp and rip. */
static bool is_kernels_frame(const struct sframe_abi *abi, const struct caller *truth)
{
	return abi->ra_reg != SFRAME_NO_REG ||
	       (truth->cfa == word_at(reg(abi->sp_reg) + X86_SAVED_SP) &&
		truth->ra == word_at(reg(abi->sp_reg) + X86_SAVED_PC));
}

static bool agrees(const struct sframe_abi *abi, enum sframe_status status,
		   const struct sframe_rule *rule, const struct caller *truth, bool signal)
{
	if (status == SFRAME_SIGNAL_TRAMPOLINE)
		return signal && is_kernels_frame(abi, truth);
	if (status != SFRAME_OK)
		return status == SFRAME_OUTERMOST && truth->outermost;
	return !truth->outermost && sframe_value(&rule->cfa, 0, 0) == truth->cfa &&
	       sframe_value(&rule->ra, abi->ra_reg, truth->cfa) == truth->ra &&
	       sframe_value(&rule->fp, abi->fp_reg, truth->cfa) == truth->fp;
}

/*
 * CFI that counts in SVE's vectors, or gives the stack pointer an expression of its own as GHC's does.
 * A table's rule there is from the instructions, and no made-up registers can show the two to be equal.
 */
static bool is_beyond_sframe(const struct sframe_abi *abi, Dwarf_Frame *frame)
{
	Dwarf_Op room[3], *ops;
	size_t count = 0;

	/* After such an expression, GCC gives only an offset, which leaves libdw with no CFA. */
	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return true;
	for (size_t i = 0; i < count; i++)
		if (ops[i].atom == DW_OP_bregx && ops[i].number == SVE_LENGTH_REG)
			return true;
	return !dwarf_frame_register(frame, abi->sp_reg, room, &ops, &count) && count && ops != room;
}

static void compare_row(const char *path, const struct sframe_table *table, Dwarf_Frame *frame)
{
	Dwarf_Addr end;
	bool signal, depends_on_pc;

	dwarf_frame_info(frame, NULL, &end, &signal);
	while (pc < end) {
		struct caller truth = by_dwarf(table->abi, frame, &depends_on_pc);
		struct sframe_rule rule;
		enum sframe_status status = sframe_lookup(table, pc, &rule);
		u64 size = depends_on_pc ? 1 : rule.extent < end - pc ? rule.extent : end - pc;

		if (status == SFRAME_NO_ENTRY) {
			nr_uncovered += size;
		} else if (agrees(table->abi, status, &rule, &truth, signal)) {
			nr_right += size;
		} else if (is_corrected(path)) {
			nr_corrected += size;
		} else if (status == SFRAME_OK && is_beyond_sframe(table->abi, frame)) {
			nr_uncovered += size;
		} else {
			if (nr_wrong < 1000)
				printf("%s: wrong at %#lx\n", path, pc);
			nr_wrong += size;
		}
		pc += size;
	}
}

static void compare_file(const char *path)
{
	int fd = open(path, O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
	struct sframe_memory memory = { 0 };
	struct sframe_table table;
	GElf_Phdr ph;

	for (int i = 0; gelf_getphdr(elf, i, &ph); i++)
		if (ph.p_type == PT_GNU_SFRAME)
			memory = (struct sframe_memory){
				elf_rawfile(elf, NULL) + ph.p_offset, ph.p_vaddr, ph.p_filesz };
	require(cfi && sframe_open(&table, &memory, memory.addr, memory.size) == SFRAME_OK);

	for (int i = 0; gelf_getphdr(elf, i, &ph); i++) {
		if (ph.p_type != PT_LOAD || !(ph.p_flags & PF_X))
			continue;
		for (pc = ph.p_vaddr; pc < ph.p_vaddr + ph.p_filesz;) {
			Dwarf_Frame *frame;
			u64 before = pc;

			if (!dwarf_cfi_addrframe(cfi, pc, &frame)) {
				compare_row(path, &table, frame);
				free(frame);
			}
			pc += pc == before;
		}
	}
	dwarf_cfi_end(cfi);
	elf_end(elf);
	close(fd);
}

int main(int argc, char **argv)
{
	elf_version(EV_CURRENT);
	read_corrections();
	for (int i = 1; i < argc; i++)
		compare_file(argv[i]);
	printf("%lu right, %lu wrong, %lu uncovered\n", nr_right, nr_wrong, nr_uncovered);
	if (nr_corrected)
		printf("%lu corrected\n", nr_corrected);
	return !nr_right || nr_wrong;
}
