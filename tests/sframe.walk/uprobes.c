// SPDX-License-Identifier: GPL-3.0-or-later
/* The stacks of uprobes' own events, and stacks with hijacked return addresses. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "stack.h"

#ifdef __x86_64__
/* These return their own return address.  The last two have no table entry. */
uint64_t pushes(void), subtracts(void), marked(void), has_nop(void), bare(void), bare_marked(void);

__asm__("pushes: .cfi_startproc\n"
	"	push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
	"	mov 8(%rsp), %rax\n"
	"	pop %rbp; .cfi_def_cfa_offset 8; .cfi_restore %rbp\n"
	"	ret\n"
	"subtracts:\n"
	"	sub $8, %rsp; .cfi_def_cfa_offset 16\n"
	"	pop %rax; .cfi_def_cfa_offset 8\n"
	"marked: endbr64\n"
	"	.balign 16\n"
	"has_nop: .byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\n"
	"	mov (%rsp), %rax\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"bare_marked: endbr64\n"
	"bare:	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"	mov 8(%rbp), %rax\n"
	"	pop %rbp\n"
	"	ret");
#endif

static __attribute__((noipa)) uint64_t compiled(void)
{
	return (uintptr_t)__builtin_return_address(0);
}

extern const char __executable_start[];

static int open_probe_list(int flags)
{
	int fd = open("/sys/kernel/tracing/uprobe_events", O_WRONLY | flags);

	require(fd >= 0);
	return fd;
}

/* KIND is p for a uprobe, or r for a uretprobe. */
static struct walk_source probe(char kind, const char *name, const void *code)
{
	int list = open_probe_list(O_APPEND);
	char event[64];

	require(dprintf(list, "%c:%s /proc/self/exe:%#tx\n", kind, name,
			(const char *)code - __executable_start) > 0);
	close(list);
	snprintf(event, sizeof(event), "uprobes/%s", name);
	return open_walks(0, event);
}

static void remove_probes(void)
{
	close(open_probe_list(O_TRUNC));
}

static __attribute__((noipa)) uint64_t call(uint64_t (*function)(void))
{
	uint64_t caller = function();

	__asm__ volatile("");
	return caller;
}

/* The kernel optimizes a probe on a nop when it is first hit, so go twice. */
static bool keeps_caller(char kind, uint64_t (*function)(void))
{
	uint64_t caller = call(function);
	struct walk_source source = probe(kind, "probe", function);
	bool ok = true;

	for (int round = 0; round < 2; round++) {
		call(function);
		ok &= take_walk(&source, &kernel_walk) && kernel_walk.frames[kind == 'p'] == caller &&
		      walk_ended("outermost") &&
		      (kind == 'r' || kernel_walk.frames[0] - (uint64_t)function <= 10);
	}
	close_walks(&source);
	remove_probes();
	return ok;
}

static __attribute__((noipa)) void recurse(int depth, struct stack *stack)
{
	if (depth) {
		recurse(depth - 1, stack);
	} else {
		capture_stacks();
		*stack = kernel_stack;
	}
	__asm__ volatile("");
}

static __attribute__((noipa)) void tail_calls(struct stack *stack)
{
	recurse(20, stack);
}

static bool passes_pending_uretprobes(void)
{
	static struct stack stacks[2];
	struct walk_source sources[2];

	for (volatile int round = 0; round < 2; round++) {
		if (round) {
			sources[0] = probe('r', "first", tail_calls);
			sources[1] = probe('r', "second", recurse);
		}
		tail_calls(&stacks[round]);
	}
	close_walks(&sources[0]);
	close_walks(&sources[1]);
	remove_probes();

	/* backtrace() is cut, which shows that the addresses were hijacked. */
	return true_stack.depth < 5 && stacks[0].depth > 20 && stacks[0].depth == stacks[1].depth &&
	       !memcmp(stacks[0].frames, stacks[1].frames, stacks[0].depth * sizeof(void *));
}

int main(void)
{
#ifdef __x86_64__
	check(keeps_caller('p', pushes), "a probe on a push, which the kernel emulates");
	check(keeps_caller('p', subtracts), "on an instruction that is stepped out of line");
	check(keeps_caller('p', marked), "on endbr64");
	/* Linux 6.12 refuses a probe on this instruction. */
	if (!walks_only_at_once)
		check(keeps_caller('p', has_nop), "on a nop, before and after it is optimized");
	check(keeps_caller('p', bare), "on a push, with only a frame pointer");
	check(keeps_caller('p', bare_marked), "on endbr64, with only a frame pointer");
#endif
	check(keeps_caller('p', compiled), "a probe on a leaf function");
	check(keeps_caller('r', compiled), "a uretprobe's own event");
	check(passes_pending_uretprobes(), "pending uretprobes, after a tail call too");
	return checks_done();
}
