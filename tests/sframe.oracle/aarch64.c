// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <asm/ptrace.h>

#include "check.h"
#include "machine.h"
#include "tracee.h"

#define SVC 0xd4000001

/* The kernel has already moved back to a call that is to be restarted. */
struct state read_state(pid_t thread)
{
	struct user_pt_regs regs;

	require(!ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){ &regs, sizeof(regs) }));
	return (struct state){ regs.pc, regs.sp, regs.regs[30], regs.pc, regs.regs[8],
			       (uint32_t)peek(thread, regs.pc) == SVC ? regs.pc + 4 : 0 };
}

/* Return 0 unless CODE is b.cond, cbz, cbnz, tbz or tbnz. */
static uint64_t branch_target(uint32_t code, uint64_t at)
{
	if ((code & 0xff000000) == 0x54000000 || (code & 0x7e000000) == 0x34000000)
		return at + ((int32_t)(code << 8) >> 13) * 4L;
	if ((code & 0x7e000000) == 0x36000000)
		return at + ((int32_t)(code << 13) >> 18) * 4L;
	return 0;
}

static struct instruction find_ways_out(pid_t thread, uint64_t at)
{
	struct instruction sequence = { EXCLUSIVE };
	uint32_t code;

	do {
		code = peek(thread, at += 4);
		sequence.target = branch_target(code, at) ?: sequence.target;
	} while ((code & 0x3fe00000) != 0x08000000);
	sequence.next = at + 4;
	return sequence;
}

struct instruction decode(pid_t thread, const struct state *state)
{
	uint32_t code = peek(thread, state->pc);
	uint64_t target = branch_target(code, state->pc), next = state->pc + 4;

	if ((code & 0xfc000000) == 0x94000000 || (code & 0xfeff0000) == 0xd63f0000)
		return (struct instruction){ CALL, 0, next };
	if ((code & 0xfebf0000) == 0xd61f0000)
		return (struct instruction){ INDIRECT_JUMP };
	if (target)
		return (struct instruction){ BRANCH, target, next };
	if ((code & 0x3fe00000) == 0x08400000)
		return find_ways_out(thread, state->pc);
	if (code == SVC && state->call_number == SYS_rt_sigreturn)
		return (struct instruction){ SIGRETURN };
	return (struct instruction){ PLAIN };
}

void set_breakpoints(pid_t thread, uint64_t first, uint64_t second)
{
	/* Four bytes, in user space; the lowest bit enables it. */
	enum { CONTROL = 0xf << 5 | 2 << 1 };
	struct user_hwdebug_state state = { .dbg_regs = { { first, CONTROL | !!first }, { second, CONTROL | !!second } } };

	require(!ptrace(PTRACE_SETREGSET, thread, NT_ARM_HW_BREAK,
			&(struct iovec){ &state, offsetof(struct user_hwdebug_state, dbg_regs[2]) }));
}
