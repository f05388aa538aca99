/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * What is known of the registers and the stack before an instruction, on every path to it.
 *
 * Two things are assumed: only a store through the stack pointer can overwrite a slot
 * that holds a saved register, and a callee leaves such slots alone.
 */
#ifndef FLOW_STATE_H
#define FLOW_STATE_H

#include "flow/value.h"

/* Enough for the registers that a callee saves, and a few copies of the stack pointer. */
#define MAX_SLOTS 18

/* Where compilers like to begin a function. */
#define FUNCTION_ALIGNMENT 16

struct machine {
	const struct sframe_abi *abi;
	const struct arch *arch;
	const struct instruction_set *set;
};

struct slot {
	struct value address, value;
	bool is_released;	/* The frame has shrunk past it.  If it grows again, the place has a new use. */
};

enum phase {
	PHASE_CALLED,
	PHASE_CLONING,		/* It is not yet known which of two threads this is. */
	PHASE_OUTERMOST,
	PHASE_CONFUSED,		/* Paths of different phases have met. */
};

struct state {
	u8 phase, nr_slots;
	bool is_described;	/* For the user to set.  Whatever can change the rule clears it. */
	struct value regs[MAX_REGS];
	struct slot slots[MAX_SLOTS];	/* The oldest first. */
};

static inline struct value stack_pointer(const struct machine *machine, const struct state *state)
{
	return state->regs[machine->abi->sp_reg];
}

/* The registers that the ABI has a callee preserve, as a mask. */
static inline u32 preserved_by_abi(const struct machine *machine)
{
	return machine->arch->callee_saved | 1U << machine->abi->fp_reg;
}

void state_at_entry(const struct machine *machine, struct state *state);
void state_without_caller(const struct machine *machine, struct state *state);

struct value value_in_slot(const struct state *state, struct value address);

/* Which registers have what they had when the function was called? */
u32 unchanged_registers(const struct machine *machine, const struct state *state);

/*
 * Apply the effects, and return what TARGET_REG gets.  PLACE is a number for the
 * instruction, below 2^31, by which a stack pointer that it makes is named.
 */
struct value execute(const struct machine *machine, struct state *state, const struct instruction *instruction,
		     u32 place);

/* The registers with the return address, if by the ABI a call would lose every copy of it. */
u32 last_holders_of_return_address(const struct machine *machine, const struct state *state);

void return_from_call(const struct machine *machine, struct state *state, u32 preserved);

/* If not, the next two functions have nothing to say of COMPARISON. */
static inline bool can_tell_by_equality(const struct machine *machine, const struct state *state,
					const struct effect *comparison)
{
	return comparison->reg == machine->abi->sp_reg || comparison->base == machine->abi->sp_reg ||
	       state->regs[comparison->reg].kind == VALUE_CLONE_RESULT;
}

/* A branch has found the operands of COMPARISON equal. */
void assume_equal(const struct machine *machine, struct state *state, const struct effect *comparison);

/* True in the first round of a loop that goes on until a pointer meets the stack pointer. */
bool is_surely_unequal(const struct machine *machine, const struct state *state, const struct effect *comparison);

/* True where the loop that probes a frame of vectors cannot run, however long they are. */
bool is_surely_less(const struct state *state, const struct effect *comparison);

/* Keep in STATE, which is that at PLACE, only what OTHER has too.  Return true if it has changed. */
bool merge_states(const struct machine *machine, struct state *state, const struct state *other, u32 place);

#endif
