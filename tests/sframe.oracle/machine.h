/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the oracle knows about an architecture, from the file of that name. */
#ifndef MACHINE_H
#define MACHINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/types.h>

/* How far a call moves the stack pointer. */
#ifdef __x86_64__
#define CALL_SIZE 8
#else
#define CALL_SIZE 0
#endif

struct state {
	uint64_t pc, sp;
	uint64_t link;		/* The link register, if there is one. */
	uint64_t resume;	/* Where it goes on after a handler with SA_RESTART. */
	uint64_t call_number;	/* If it makes a system call. */
	uint64_t moved_from;	/* Where it was, if the kernel may have moved it back to restart one. */
};

struct instruction {
	/* Where there is a link register, a return counts as an indirect jump. */
	enum { PLAIN, CALL, RETURN, INDIRECT_JUMP, BRANCH, SIGRETURN, EXCLUSIVE } effect;

	/*
	 * Where a BRANCH can go, and the two ways out of an EXCLUSIVE sequence, which no step
	 * survives.  A repeated move counts as one, or it would take a step for each byte.
	 * The ways out are in the form that set_breakpoints() takes.
	 */
	uint64_t target, next;
};

struct state read_state(pid_t thread);
struct instruction decode(pid_t thread, const struct state *state);

/* Trap before the instruction at either address, or at none if they are 0. */
void set_breakpoints(pid_t thread, uint64_t first, uint64_t second);

/* Return how to resume for one instruction, or up to the handler of *SIGNAL. */
enum __ptrace_request prepare_step(pid_t thread, const struct state *state, int *signal);

#endif
