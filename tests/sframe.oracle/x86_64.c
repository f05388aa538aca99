// SPDX-License-Identifier: GPL-3.0-or-later
#include <asm/debugreg.h>
#include <asm/processor-flags.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "check.h"
#include "machine.h"
#include "tracee.h"

/* With this bit, an address stands for the moment after a write to it. */
#define WRITTEN (1ull << 63)

struct state read_state(pid_t thread)
{
	struct user_regs_struct regs;
	bool restarts;

	require(!ptrace(PTRACE_GETREGS, thread, 0, &regs));
	restarts = (long)regs.orig_rax >= 0 && asks_for_restart(regs.rax);
	return (struct state){ regs.rip, regs.rsp, 0, regs.rip - (restarts ? 2 : 0), regs.rax };
}

static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 || memchr("\x2e\x3e\x64\x66\x67\xf2\xf3", byte, 7);
}

/*
 * QEMU passes over a breakpoint if an interrupt arrives just before it, as one often does
 * after a long move.  So the end of a move is known by its last write.
 */
static struct instruction repeated_move(pid_t thread, int64_t item_size)
{
	struct user_regs_struct regs;

	require(!ptrace(PTRACE_GETREGS, thread, 0, &regs));
	if (regs.rcx <= 1)
		return (struct instruction){ PLAIN };
	if (regs.eflags & X86_EFLAGS_DF)
		item_size = -item_size;
	return (struct instruction){ EXCLUSIVE, 0, WRITTEN | (regs.rdi + (regs.rcx - 1) * item_size) };
}

struct instruction decode(pid_t thread, const struct state *state)
{
	uint64_t code = peek(thread, state->pc), at = state->pc;
	bool is_repeated = (uint8_t)code == 0xf3;
	uint8_t opcode, second, operand_size = 4;

	for (; is_prefix(code); at++, code >>= 8)
		operand_size = (code & 0xf8) == 0x48 ? 8 : (uint8_t)code == 0x66 ? 2 : operand_size;
	opcode = code;
	second = code >> 8;

	if (opcode == 0xe8 || (opcode == 0xff && (second & 0x38) == 0x10))
		return (struct instruction){ CALL };
	if (is_repeated && ((opcode & 0xfe) == 0xa4 || (opcode & 0xfe) == 0xaa))
		return repeated_move(thread, opcode & 1 ? operand_size : 1);
	if (opcode == 0xc3 || opcode == 0xc2)
		return (struct instruction){ RETURN };
	if (opcode == 0xff && (second & 0x38) == 0x20)
		return (struct instruction){ INDIRECT_JUMP };
	if ((opcode & 0xf0) == 0x70)
		return (struct instruction){ BRANCH, at + 2 + (int8_t)second, at + 2 };
	if (opcode == 0x0f && (second & 0xf0) == 0x80)
		return (struct instruction){ BRANCH, at + 6 + (int32_t)(code >> 16), at + 6 };
	if (opcode == 0x0f && second == 0x05 && state->call_number == SYS_rt_sigreturn)
		return (struct instruction){ SIGRETURN };
	return (struct instruction){ PLAIN };
}

static void set_debug_register(pid_t thread, unsigned int number, uint64_t value)
{
	require(!ptrace(PTRACE_POKEUSER, thread, offsetof(struct user, u_debugreg) + 8 * number, value));
}

void set_breakpoints(pid_t thread, uint64_t first, uint64_t second)
{
	set_debug_register(thread, 0, first & ~WRITTEN);
	set_debug_register(thread, 1, second);
	set_debug_register(thread, 7, (first ? DR_LOCAL_ENABLE : 0) | (second ? DR_LOCAL_ENABLE << DR_ENABLE_SIZE : 0) |
			   (first & WRITTEN ? DR_RW_WRITE << DR_CONTROL_SHIFT : 0));
}
