// SPDX-License-Identifier: GPL-3.0-or-later
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "check.h"
#include "machine.h"
#include "tracee.h"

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

struct instruction decode(pid_t thread, const struct state *state)
{
	uint64_t code = peek(thread, state->pc), at = state->pc;
	bool is_repeated = (uint8_t)code == 0xf3;
	uint8_t opcode, second;

	for (; is_prefix(code); at++)
		code >>= 8;
	opcode = code;
	second = code >> 8;

	if (opcode == 0xe8 || (opcode == 0xff && (second & 0x38) == 0x10))
		return (struct instruction){ CALL };
	if (is_repeated && ((opcode & 0xfe) == 0xa4 || (opcode & 0xfe) == 0xaa))
		return (struct instruction){ EXCLUSIVE, 0, at + 1 };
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
	set_debug_register(thread, 0, first);
	set_debug_register(thread, 1, second);
	set_debug_register(thread, 7, (first ? 1 : 0) | (second ? 4 : 0));
}
