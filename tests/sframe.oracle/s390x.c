// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <asm/ptrace.h>

#include "check.h"
#include "machine.h"
#include "tracee.h"

#define SVC 0x0a

struct state read_state(pid_t thread)
{
	s390_regs regs;
	bool restarts;

	require(!ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){ &regs, sizeof(regs) }));
	restarts = asks_for_restart(regs.gprs[2]) && peek(thread, regs.psw.addr - 2) >> 56 == SVC;
	return (struct state){
		regs.psw.addr, regs.gprs[15], regs.gprs[14], regs.psw.addr - (restarts ? 2 : 0), regs.gprs[1]
	};
}

static uint64_t size_of(uint8_t opcode)
{
	return opcode < 0x40 ? 2 : opcode < 0xc0 ? 4 : 6;
}

struct instruction decode(pid_t thread, const struct state *state)
{
	uint64_t code = peek(thread, state->pc), next = state->pc + size_of(code >> 56);
	uint16_t first = code >> 48;
	uint8_t last = code >> 16;

	/* With another register than %r14, these only fetch an address. */
	if (first == 0xc0e5 || first == 0xa7e5 || (first > 0x0de0 && first <= 0x0def))
		return (struct instruction){ CALL, 0, next };
	if (first >> 8 == 0x07 || first >> 8 == 0x47 || (first >> 8 == 0xec && last >= 0xe4))
		return (struct instruction){ INDIRECT_JUMP };
	if (((first & 0xff0f) == 0xa704 && first != 0xa7f4) ||
	    (first >> 8 == 0xec && ((last & 0xec) == 0x64 || (last & 0xfc) == 0x7c)))
		return (struct instruction){ BRANCH, state->pc + 2L * (int16_t)(code >> 32), next };
	if (first == (SVC << 8 | SYS_sigreturn) || first == (SVC << 8 | SYS_rt_sigreturn))
		return (struct instruction){ SIGRETURN };
	return (struct instruction){ PLAIN };
}

/* Trap before any instruction from FIRST to LAST, which can wrap around; or at none if FIRST is 0. */
static void trap_within(pid_t thread, uint64_t first, uint64_t last)
{
	enum { FETCH_AND_NULLIFY = 0x41000000, START = PT_CR_9 + 32, END = PT_CR_9 + 40 };

	require((!ptrace(PTRACE_POKEUSER, thread, PT_CR_9, first ? FETCH_AND_NULLIFY : 0L) &&
		 !ptrace(PTRACE_POKEUSER, thread, START, first) && !ptrace(PTRACE_POKEUSER, thread, END, last)) ||
		kill(thread, 0));
}

/* There is one range, and the second address is the one that is sure to be reached. */
void set_breakpoints(pid_t thread, uint64_t first, uint64_t second)
{
	trap_within(thread, second ?: first, second ?: first);
}

/* QEMU can run on past a direct jump or call, so make those here.  Return where to, or 0. */
static uint64_t make_direct_jump(pid_t thread, uint64_t pc)
{
	uint64_t code = peek(thread, pc), target;
	uint16_t first = code >> 48;

	if (first == 0xc0f4 || first == 0xc0e5)
		target = pc + 2L * (int32_t)(code >> 16);
	else if (first == 0xa7f4 || first == 0xa7e5)
		target = pc + 2L * (int16_t)(code >> 32);
	else
		return 0;
	require(!ptrace(PTRACE_POKEUSER, thread, PT_PSWADDR, target));
	require((first & 0xff) != 0xe5 || !ptrace(PTRACE_POKEUSER, thread, PT_GPR14, pc + size_of(first >> 8)));
	return target;
}

/* QEMU does not stop after a conditional branch, so stop before any other instruction instead. */
enum __ptrace_request prepare_step(pid_t thread, const struct state *state, int *signal)
{
	uint64_t target;

	if ((*signal == SIGURG || *signal == SIGCHLD) && !would_handle(thread, *signal))
		*signal = 0;
	if (*signal || peek(thread, state->pc) >> 56 == SVC) {
		trap_within(thread, 0, 0);
		return PTRACE_SINGLESTEP;
	}
	target = make_direct_jump(thread, state->pc);
	trap_within(thread, target ?: state->pc + 2, target ?: state->pc - 1);
	return PTRACE_CONT;
}
