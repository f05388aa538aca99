// SPDX-License-Identifier: GPL-3.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "check.h"
#include "tracee.h"

/* The kernel's own, which only a tracer sees. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR };

uint64_t peek(pid_t thread, uint64_t addr)
{
	long word;

	errno = 0;
	word = ptrace(PTRACE_PEEKDATA, thread, addr, 0);
	require(!errno);
	return word;
}

static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 || memchr("\x2e\x3e\x64\x66\x67\xf2\xf3", byte, 7);
}

struct instruction decode(pid_t thread, const struct user_regs_struct *regs)
{
	uint64_t code = peek(thread, regs->rip), at = regs->rip;
	uint8_t opcode, second;

	for (; is_prefix(code); at++)
		code >>= 8;
	opcode = code;
	second = code >> 8;

	if (opcode == 0xe8 || (opcode == 0xff && (second & 0x38) == 0x10))
		return (struct instruction){ CALL };
	if (opcode == 0xc3 || opcode == 0xc2)
		return (struct instruction){ RETURN };
	if (opcode == 0xff && (second & 0x38) == 0x20)
		return (struct instruction){ INDIRECT_JUMP };
	if ((opcode & 0xf0) == 0x70)
		return (struct instruction){ BRANCH, at + 2 + (int8_t)second, at + 2 };
	if (opcode == 0x0f && (second & 0xf0) == 0x80)
		return (struct instruction){ BRANCH, at + 6 + (int32_t)(code >> 16), at + 6 };
	if (opcode == 0x0f && second == 0x05 && regs->rax == SYS_rt_sigreturn)
		return (struct instruction){ SIGRETURN };
	return (struct instruction){ PLAIN };
}

static FILE *open_proc(pid_t thread, const char *name)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/%s", thread, name);
	file = fopen(path, "re");
	require(file);
	return file;
}

uint64_t auxiliary_value(pid_t thread, uint64_t type)
{
	FILE *file = open_proc(thread, "auxv");
	uint64_t entry[2];

	do
		require(fread(entry, sizeof(entry), 1, file));
	while (entry[0] != type);
	fclose(file);
	return entry[1];
}

bool is_mapped_as(pid_t thread, uint64_t addr, const char *name)
{
	FILE *maps = open_proc(thread, "maps");
	uint64_t start, end;
	bool found = false;
	char line[1024];

	while (fgets(line, sizeof(line), maps))
		if (sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) == 2 && addr >= start && addr < end)
			found = strstr(line, name);
	fclose(maps);
	return found;
}

uint64_t resume_address(const struct user_regs_struct *regs)
{
	bool restarts = (long)regs->orig_rax >= 0 &&
			(-regs->rax == ERESTARTSYS || -regs->rax == ERESTARTNOINTR);

	return regs->rip - (restarts ? 2 : 0);
}

static void set_debug_register(pid_t thread, unsigned int number, uint64_t value)
{
	require(!ptrace(PTRACE_POKEUSER, thread, offsetof(struct user, u_debugreg) + 8 * number, value));
}

void set_breakpoints(pid_t thread, uint64_t first, uint64_t second)
{
	set_debug_register(thread, 0, first);
	set_debug_register(thread, 1, second);
	set_debug_register(thread, 7, (first ? 1 : 0) | (second ? 4 : 0));
}
